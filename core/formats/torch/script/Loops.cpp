#include "core/formats/torch/script/Loops.h"

#include "core/formats/importing/CountedLoop.h"
#include "core/formats/torch/script/Branches.h"
#include "core/formats/torch/script/Operators.h"
#include "core/formats/torch/script/Paths.h"

#include <limits>

namespace backstep::script {
namespace {

/// Builds a `while`. What the body changes is known only once it has been evaluated, so it is evaluated again and
/// again, carrying more each time, until a trip ends in a state that the carried values can express.
class WhileBuilder {
public:
    WhileBuilder(Context& context, const LoopCode& code, const Symbol& limit)
        : m_context(context), m_heap(context.heap), m_code(code), m_limit(limit), m_firstId(m_heap.newId())
    {
    }

    void build()
    {
        while (true) {
            const Bookmark start(m_context);
            // Views that are taken again for an attempt must go with its nodes.
            m_heap.push();
            if (attempt())
                break;
            start.rollBack();
        }
        m_heap.absorb(m_heap.pop());
    }

private:
    bool attempt()
    {
        Value* bound = m_limit.isNone() ? nullptr : m_context.builder.atRunTime(m_limit).value;
        const importing::Builder outside(m_context.builder.block(), {}, m_context.builder.provenance());
        const importing::CountedLoop loop(outside, flattenSlots(m_context, m_slots));
        Symbol condition;
        Path trip = explore(m_context, loop.body().block(), [&] {
            bindSlots(m_context, m_slots, loop.state(), Names::Strength::Carried);
            condition = m_code.evaluateCondition();
            m_context.names.wish(condition.value, "goes_on", Names::Strength::Derived, 0);
            bindCounter(loop.counter());
            m_code.executeBody();
        });
        if (!trip.hasRaised && widen(trip))
            return false;

        std::vector<Value*> next = loop.state();
        if (!trip.hasRaised)
            revisit(m_context, trip, [&] { next = flattenSlots(m_context, m_slots); });
        loop.finishTrip(next);
        loop.advanceCounter();
        loop.continueWhile(seenByPredicate(*loop.node(), condition), bound);
        bindSlots(m_context, m_slots, loop.finalState(), Names::Strength::Variable, ".final");
        return true;
    }

    void bindCounter(Value* counter)
    {
        std::string name;
        for (const Expression& target : m_code.statement.targets) {
            m_context.frame->variables[target.text] = Symbol::ofNumber(Symbol::Kind::Int, counter);
            name = pythonName(target.text, m_context.place);
        }
        m_context.wishName(counter, name.empty() ? "trip" : name, Names::Strength::Carried);
    }

    /// The Value that the predicate has for a condition that was evaluated in the body. Null if it is constant.
    static Value* seenByPredicate(const Node& node, const Symbol& condition)
    {
        if (condition.kind != Symbol::Kind::Bool)
            fail("the condition of a loop is {}", describe(condition));
        Value* test = condition.value;
        if (test && test->node() == node.blocks()[1]->paramNode())
            return node.blocks()[0]->inputs()[test->position()];
        if (test && test->node()->block() == node.blocks()[1])
            fail("the condition of a loop in saved code must be a variable");
        return test;
    }

    /// Makes the slots fit the end of `trip` too. Whether any had to change.
    bool widen(Path& trip)
    {
        const std::size_t knownCount = m_slots.size();
        findSlots(m_context, trip, m_slots);
        for (std::size_t index = knownCount; index < m_slots.size(); ++index)
            m_slots[index].observe(m_context);
        Slots ends = m_slots;
        revisit(m_context, trip, [&] {
            for (Slot& slot : ends)
                slot.observe(m_context);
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
    void forgetInnerOrigins(Slots& slots)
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

    Context& m_context;
    Heap& m_heap;
    const LoopCode& m_code;
    const Symbol& m_limit;
    int m_firstId;
    Slots m_slots;
    std::map<std::tuple<int, int, Cell::Role>, int> m_sharedOrigins;
};

/// False if that takes a decision of the run, or too many trips.
bool unroll(Context& context, const LoopCode& code, const Symbol& limit)
{
    constexpr std::int64_t mostTrips = 1024;
    if (limit.value || limit.integer > mostTrips)
        return false;
    for (std::int64_t trip = 0; limit.isNone() || trip < limit.integer; ++trip) {
        const Symbol condition = truthOf(context, code.evaluateCondition());
        if (condition.value || trip > mostTrips)
            return false;
        if (condition.integer == 0)
            break;
        for (const Expression& counter : code.statement.targets)
            context.frame->variables[counter.text] = Symbol::ofInt(trip);
        code.executeBody();
    }
    return true;
}

} // namespace

void executeLoop(Context& context, const LoopCode& code, Symbol limit)
{
    if (limit.isTensor())
        limit = applyOperator(context, {"aten::Int", {limit}});
    if (!limit.isNone() && limit.kind != Symbol::Kind::Int)
        fail("the limit of a loop is {}", describe(limit));
    if (limit.integer == std::numeric_limits<std::int64_t>::max())
        limit = {};
    const Symbol condition = truthOf(context, code.evaluateCondition());
    const bool isCounted = !limit.isNone() && !limit.value;
    if ((isCounted && limit.integer <= 0) || (!condition.value && condition.integer == 0))
        return;

    context.moveTo(code.statement.offset);
    const Bookmark start(context);
    // Each way is tried in a layer of its own, and leaves nothing behind if it fails.
    const auto succeeds = [&](const std::function<bool()>& way) {
        context.moveTo(code.statement.offset);
        context.heap.push();
        const bool hasSucceeded = way();
        if (hasSucceeded)
            context.heap.absorb(context.heap.pop());
        else
            start.rollBack();
        return hasSucceeded;
    };
    // PyTorch's own loops go over sizes and options, and nobody wants to step through those.
    const bool isLibrarys = context.place.line > 0 && !context.place.isUsers();
    if (isLibrarys && succeeds([&] { return unroll(context, code, limit); }))
        return;
    try {
        succeeds([&] {
            WhileBuilder(context, code, limit).build();
            return true;
        });
    } catch (const Error&) {
        // Such as a loop over strings, modules or tuples, which no Value can hold.
        start.rollBack();
        if (!succeeds([&] { return unroll(context, code, limit); }))
            throw;
    }
}

} // namespace backstep::script
