#include "core/formats/onnx/CountedLoop.h"

#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

Node* appendWhile(const Builder& outside, const Values& state, const std::vector<std::string>& collectedNames)
{
    Values initial{outside.integer("first_trip", 0)};
    initial.insert(initial.end(), state.begin(), state.end());
    for (const std::string& name : collectedNames)
        initial.push_back(outside.add(name + "_empty", op::List, {}));
    return outside.principal(op::While, initial);
}

} // namespace

CountedLoop::CountedLoop(const Builder& outside, const Values& initialState,
                         const std::vector<std::string>& collectedNames)
    : m_stateCount(countOf(initialState)),
      m_node(appendWhile(outside, initialState, collectedNames)),
      m_predicate(outside.in(m_node->blocks()[0])),
      m_body(outside.in(m_node->blocks()[1]))
{
    const Values& carried = m_body.block()->inputs();
    for (int index = 0; index < countOf(carried); ++index) {
        if (isList(m_node->input(index))) {
            markAsList(carried[index]);
            markAsList(m_node->output(index));
        }
    }
    outside.named(counter(), "t");
    outside.named(m_node->output(0), "trip_count");
    for (int index = 0; index < countOf(collectedNames); ++index) {
        outside.named(carried[1 + m_stateCount + index], collectedNames[index] + "_so_far");
        outside.named(collected(index), collectedNames[index] + "_list");
    }
}

Value* CountedLoop::counterFromEnd() const
{
    return m_body.add("t_from_end", "sub", {m_body.integer("last", -1), counter()});
}

Values CountedLoop::state() const
{
    return ArrayRef<Value*>(m_body.block()->inputs()).slice(1, m_stateCount).vec();
}

Values CountedLoop::finalState() const
{
    return ArrayRef<Value*>(m_node->outputs()).slice(1, m_stateCount).vec();
}

void CountedLoop::finishTrip(const Values& nextState, const Values& collected) const
{
    Block* block = m_body.block();
    int position = 1;
    for (Value* value : nextState)
        block->replaceOutput(position++, value);
    for (Value* value : collected) {
        block->replaceOutput(position, m_body.add("collected", op::ListInsert, {block->inputs()[position], value}));
        ++position;
    }
}

void CountedLoop::advanceCounter() const
{
    m_body.block()->replaceOutput(0, m_body.add("next_trip", "add", {counter(), m_body.integer("one", 1)}));
}

Value* CountedLoop::isBelow(Value* limit) const
{
    return m_predicate.add("trips_remain", "less", {m_predicate.block()->inputs().front(), limit});
}

void CountedLoop::repeat(Value* count) const
{
    advanceCounter();
    m_predicate.block()->replaceOutput(0, isBelow(count));
}

} // namespace backstep::onnx
