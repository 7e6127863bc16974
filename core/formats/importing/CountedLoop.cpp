#include "core/formats/importing/CountedLoop.h"

#include "core/ops/Operator.h"

namespace backstep::importing {
namespace {

Node* appendWhile(const Builder& outside, Values state)
{
    state.insert(state.begin(), outside.integer("first_trip", 0));
    return outside.principal(op::While, state);
}

} // namespace

CountedLoop::CountedLoop(const Builder& outside, const Values& initialState)
    : m_stateCount(countOf(initialState)),
      m_outside(outside),
      m_node(appendWhile(outside, initialState)),
      m_predicate(outside.in(m_node->blocks()[0])),
      m_body(outside.in(m_node->blocks()[1]))
{
    outside.named(m_node->output(0), "trip_count");
    outside.named(counter(), "t");
}

CountedLoop::CountedLoop(const Builder& outside, const Values& initialState,
                         const std::vector<std::string>& collectedNames)
    : CountedLoop(outside, initialState)
{
    for (Value* carried : m_body.block()->inputs()) {
        if (isList(m_node->input(carried->position()))) {
            markAsList(carried);
            markAsList(m_node->output(carried->position()));
        }
    }
    for (const std::string& name : collectedNames)
        addList(name);
}

Value* CountedLoop::counterFromEnd() const
{
    return m_body.addNamed("t_from_end", "sub", {m_body.integer("last", -1), counter()});
}

Values CountedLoop::state() const
{
    return ArrayRef<Value*>(m_body.block()->inputs()).slice(1, m_stateCount).vec();
}

Values CountedLoop::finalState() const
{
    return ArrayRef<Value*>(m_node->outputs()).slice(1, m_stateCount).vec();
}

void CountedLoop::addList(const std::string& name) const
{
    Value* soFar = m_body.claimed(m_body.block()->addInput(name + "_so_far"), name + "_so_far");
    Value* empty = m_outside.add(name + "_empty", op::List, {});
    empty->node()->detach();
    empty->node()->insertBefore(m_node);
    m_node->replaceInput(soFar->position(), empty);
    markAsList(soFar);
    markAsList(m_outside.named(m_node->output(soFar->position()), name + "_list"));
}

void CountedLoop::collect(int index, Value* element, bool atFront) const
{
    Value* soFar = m_body.block()->inputs().at(1 + m_stateCount + index);
    Value* place = atFront ? m_body.integer("front", 0) : m_body.none();
    m_body.block()->replaceOutput(soFar->position(), m_body.add("collected", op::ListInsert, {soFar, element, place}));
}

void CountedLoop::finishTrip(const Values& nextState, const Values& elements) const
{
    for (int index = 0; index < countOf(nextState); ++index)
        m_body.block()->replaceOutput(1 + index, nextState[index]);
    for (int index = 0; index < countOf(elements); ++index)
        collect(index, elements[index]);
}

void CountedLoop::advanceCounter() const
{
    m_body.block()->replaceOutput(0, m_body.addNamed("next_trip", "add", {counter(), m_body.integer("one", 1)}));
}

void CountedLoop::continueWhile(Value* condition, Value* limit) const
{
    if (limit) {
        Value* remains = m_predicate.add("trips_remain", "less", {m_predicate.block()->inputs().front(), limit});
        condition = condition ? m_predicate.add("goes_on", "and", {condition, remains}) : remains;
    }
    m_predicate.block()->replaceOutput(0,
                                       condition ? condition : m_predicate.constant("forever", Tensor::scalar(true)));
}

void CountedLoop::repeat(Value* count) const
{
    advanceCounter();
    continueWhile(nullptr, count);
}

} // namespace backstep::importing
