#include "core/formats/torch/script/Evaluator.h"

#include <limits>

namespace backstep::script {

/// Builds a `while`. What the body changes is known only once it has been evaluated, so it is evaluated again and
/// again, carrying more each time, until a trip ends in a state that the carried values can express.
class Evaluator::Loop {
public:
    Loop(Evaluator& evaluator, const Statement& statement, const Symbol& limit)
        : m_evaluator(evaluator),
          m_heap(evaluator.m_heap),
          m_builder(evaluator.m_builder),
          m_statement(statement),
          m_limit(limit),
          m_firstId(m_heap.newId())
    {
    }

    void build()
    {
        while (true) {
            const Bookmark start = m_evaluator.bookmark();
            // Views that are taken again for an attempt must go with its nodes.
            m_heap.push();
            if (attempt())
                break;
            m_evaluator.rollBack(start);
        }
        m_heap.absorb(m_heap.pop());
    }

private:
    bool attempt()
    {
        Value* bound = m_limit.isNone() ? nullptr : m_builder.atRunTime(m_limit).value;
        std::vector<Value*> initial = m_evaluator.flattenSlots(m_slots);
        initial.insert(initial.begin(), m_builder.constant(Tensor::scalar<std::int64_t>(0)));
        Node* node = m_builder.append(op::While, initial, {}, countOf(initial));
        Block* body = node->blocks()[1];
        Symbol condition;
        Path trip = m_evaluator.explore(body, [&] {
            m_evaluator.bindSlots(m_slots, ArrayRef<Value*>(body->inputs()).slice(1), Names::Strength::Carried);
            condition = m_evaluator.evaluate(m_statement.values[1]);
            m_evaluator.m_names.wish(condition.value, "goes_on", Names::Strength::Derived, 0);
            bindCounter(body->inputs()[0]);
            m_evaluator.execute(m_statement.body);
        });
        if (!trip.hasRaised && widen(trip))
            return false;

        std::vector<Value*> next = ArrayRef<Value*>(body->inputs()).slice(1).vec();
        if (!trip.hasRaised)
            m_evaluator.revisit(trip, [&] { next = m_evaluator.flattenSlots(m_slots); });
        const aten::Builder inside = m_builder.in(body);
        next.insert(next.begin(),
                    inside.add("add", {body->inputs()[0], inside.constant(Tensor::scalar<std::int64_t>(1))}));
        for (int position = 0; position < countOf(next); ++position)
            body->replaceOutput(position, next[position]);
        writePredicate(*node, condition, bound);
        m_evaluator.bindSlots(m_slots, ArrayRef<Value*>(node->outputs()).slice(1), Names::Strength::Variable, ".final");
        return true;
    }

    void bindCounter(Value* counter)
    {
        std::string name;
        for (const Expression& target : m_statement.targets) {
            m_evaluator.m_frame->variables[target.text] = Symbol::ofNumber(Symbol::Kind::Int, counter);
            name = pythonName(target.text, m_evaluator.m_place);
        }
        m_evaluator.m_names.wish(counter, name.empty() ? "trip" : name, Names::Strength::Carried,
                                 m_evaluator.m_frame->moduleDepth);
    }

    void writePredicate(const Node& node, const Symbol& condition, Value* bound) const
    {
        Block* predicate = node.blocks()[0];
        const aten::Builder inside = m_builder.in(predicate);
        if (condition.kind != Symbol::Kind::Bool)
            fail("the condition of a loop is {}", describe(condition));
        Value* test = condition.value;
        if (test && test->node() == node.blocks()[1]->paramNode())
            test = predicate->inputs()[test->position()];
        else if (test && test->node()->block() == node.blocks()[1])
            fail("the condition of a loop in saved code must be a variable");
        if (bound) {
            Value* remains = inside.add("less", {predicate->inputs()[0], bound});
            test = test ? inside.add("and", {test, remains}) : remains;
        }
        predicate->replaceOutput(0, test ? test : inside.constant(Tensor::scalar(true)));
    }

    /// Makes the slots fit the end of `trip` too. Whether any had to change.
    bool widen(Path& trip)
    {
        const std::size_t knownCount = m_slots.size();
        m_evaluator.findSlots(trip, m_slots);
        for (std::size_t index = knownCount; index < m_slots.size(); ++index) {
            m_slots[index].form = Form::of(m_heap, m_evaluator.readSlot(m_slots[index]));
            m_slots[index].doubt = m_slots[index].cell < 0 ? "" : m_heap.at(m_slots[index].cell).doubt;
        }
        std::vector<Slot> ends = m_slots;
        m_evaluator.revisit(trip, [&] {
            for (Slot& slot : ends) {
                slot.form = Form::of(m_heap, m_evaluator.readSlot(slot));
                if (slot.cell >= 0 && slot.doubt.empty())
                    slot.doubt = m_heap.at(slot.cell).doubt;
            }
        });
        forgetInnerOrigins(ends);

        bool hasChanged = m_slots.size() != knownCount;
        for (std::size_t index = 0; index < m_slots.size(); ++index) {
            ends[index].form = Form::unify(m_slots[index].form, ends[index].form);
            hasChanged =
                hasChanged || ends[index].form != m_slots[index].form || ends[index].doubt != m_slots[index].doubt;
        }
        m_slots = std::move(ends);
        return hasChanged;
    }

    /// What one trip allocates is not what the next does. All that matters to the next is which carried values may
    /// be the same, so those get an origin that stands for their two slots.
    void forgetInnerOrigins(std::vector<Slot>& slots)
    {
        std::map<int, std::vector<std::pair<int, Form*>>> holders;
        for (int index = 0; index < countOf(slots); ++index) {
            std::vector<Form*> cells;
            slots[index].form.collectCells(cells);
            for (Form* cell : cells) {
                std::erase_if(cell->origins, [&](int origin) {
                    const bool isInner = origin >= m_firstId && !m_heap.find(origin);
                    if (isInner)
                        holders[origin].emplace_back(index, cell);
                    return isInner;
                });
            }
        }
        for (const auto& [origin, sharers] : holders) {
            m_heap.spend(sharers.size() * sharers.size());
            for (const auto& [slot, cell] : sharers) {
                for (const auto& [otherSlot, other] : sharers) {
                    if (cell != other)
                        cell->origins.insert(sharedOrigin(slot, otherSlot, cell->role));
                }
            }
        }
    }

    int sharedOrigin(int slot, int otherSlot, Cell::Role role)
    {
        const auto key = std::tuple(std::min(slot, otherSlot), std::max(slot, otherSlot), role);
        return m_sharedOrigins.try_emplace(key, m_heap.newId()).first->second;
    }

    Evaluator& m_evaluator;
    Heap& m_heap;
    const aten::Builder& m_builder;
    const Statement& m_statement;
    const Symbol& m_limit;
    int m_firstId;
    std::vector<Slot> m_slots;
    std::map<std::tuple<int, int, Cell::Role>, int> m_sharedOrigins;
};

bool Evaluator::unroll(const Statement& loop, const Symbol& limit)
{
    constexpr std::int64_t mostTrips = 1024;
    if (limit.value || limit.integer > mostTrips)
        return false;
    for (std::int64_t trip = 0; limit.isNone() || trip < limit.integer; ++trip) {
        const Symbol condition = truthOf(evaluate(loop.values[1]));
        if (condition.value || trip > mostTrips)
            return false;
        if (condition.integer == 0)
            break;
        for (const Expression& counter : loop.targets)
            m_frame->variables[counter.text] = Symbol::ofInt(trip);
        execute(loop.body);
    }
    return true;
}

void Evaluator::executeLoop(const Statement& loop)
{
    Symbol limit = evaluate(loop.values[0]);
    if (limit.isTensor())
        limit = apply({"aten::Int", {limit}});
    if (!limit.isNone() && limit.kind != Symbol::Kind::Int)
        fail("the limit of a loop is {}", describe(limit));
    if (limit.integer == std::numeric_limits<std::int64_t>::max())
        limit = {};
    const Symbol condition = truthOf(evaluate(loop.values[1]));
    const bool isCounted = !limit.isNone() && !limit.value;
    if ((isCounted && limit.integer <= 0) || (!condition.value && condition.integer == 0))
        return;

    moveTo(loop.offset);
    const Bookmark start = bookmark();
    // Each way is tried in a layer of its own, and leaves nothing behind if it fails.
    const auto succeeds = [&](const std::function<bool()>& way) {
        moveTo(loop.offset);
        m_heap.push();
        const bool hasSucceeded = way();
        if (hasSucceeded)
            m_heap.absorb(m_heap.pop());
        else
            rollBack(start);
        return hasSucceeded;
    };
    // PyTorch's own loops go over sizes and options, and nobody wants to step through those.
    const bool isLibrarys = m_place.line > 0 && !m_place.isUsers();
    if (isLibrarys && succeeds([&] { return unroll(loop, limit); }))
        return;
    try {
        succeeds([&] {
            Loop(*this, loop, limit).build();
            return true;
        });
    } catch (const Error&) {
        // Such as a loop over strings, modules or tuples, which no Value can hold.
        rollBack(start);
        if (!succeeds([&] { return unroll(loop, limit); }))
            throw;
    }
}

} // namespace backstep::script
