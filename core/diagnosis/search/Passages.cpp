#include "core/diagnosis/search/Passages.h"

#include "core/runtime/program/ListOperators.h"
#include "core/runtime/program/NodeTrace.h"

#include <ranges>

namespace backstep {
namespace {

bool worksAtAPlace(const Program::NodeInfo& node)
{
    const std::string& name = node.node->op();
    return name == op::ListInsert || name == op::ListErase || name == op::ListAt;
}

/// Ends a replay at its goal. A run that knew the goal would leave ever closer checkpoints before it, for a user who
/// steps back, and each of those may hold a copy of a tensor that is written in place.
class ReplayStopper : public Observer {
public:
    ReplayStopper(const Position& goal, const std::function<void(const Machine&)>& visit) : m_goal(goal), m_visit(visit)
    {
    }

    void adjust(const Machine& machine, Machine::Pace& pace) override { stopAt(machine, m_goal, pace); }

    bool arrived(const Machine& machine) override
    {
        if (m_visit)
            m_visit(machine);
        return machine.position() < m_goal;
    }

private:
    const Position& m_goal;
    const std::function<void(const Machine&)>& m_visit;
};

} // namespace

Passage::Passage(const Machine& machine, int depth, std::int64_t largestHeld)
    : m_engine(&machine.engine()), m_block(&machine.blockAt(depth))
{
    const Program& program = m_engine->program();
    const bool isBackward = m_block->localPass(machine.pass()) == Pass::Backward;
    m_values.reserve(m_block->endSlot - m_block->firstSlot);
    for (Slot slot = m_block->firstSlot; slot < m_block->endSlot; ++slot) {
        m_values.push_back(hold(machine.value(slot), isBackward ? holdsEverything : largestHeld));
        if (isBackward)
            m_gradients.push_back(hold(machine.gradient(slot), largestHeld));
    }
    if (depth > 0) {
        const Program::NodeInfo& owner = program.ownerOf(*m_block);
        for (const Slot slot : owner.captures)
            m_captured[slot] = machine.value(slot);
        for (const Slot slot : owner.residuals)
            m_captured[slot] = machine.value(slot);
    }
    for (int control = m_block->firstControl; control < m_block->endControl; ++control)
        m_executions.push_back(machine.execution(program.control(control)));
    const int nodesRun = isBackward ? m_block->size() : machine.position().levels[depth].index;
    for (const Program::NodeInfo& node : m_block->nodes | std::views::take(nodesRun)) {
        if (node.kind == Program::NodeKind::List && worksAtAPlace(node))
            m_listPlaces[&node] = listPosition(machine, node);
    }
}

Datum Passage::hold(const Datum& datum, std::int64_t largestHeld)
{
    m_bytes += sizeof(Datum);
    const auto* tensor = std::get_if<Tensor>(&datum);
    if (!tensor || !tensor->hasData())
        return datum;
    const auto size = tensor->count() * static_cast<std::int64_t>(elementSize(tensor->dtype()));
    if (size > largestHeld)
        return tensor->withoutData();
    m_bytes += size;
    return datum;
}

const Datum& Passage::value(Slot slot) const
{
    if (m_engine->program().isLiteral(slot))
        return m_engine->literal(slot);
    const bool isOwn = slot >= m_block->firstSlot && slot < m_block->endSlot;
    return isOwn ? m_values[slot - m_block->firstSlot] : m_captured.at(slot);
}

const Execution& Passage::execution(const Program::NodeInfo& frame) const
{
    return m_executions[frame.control - m_block->firstControl];
}

Passages::Passages(Debuggee& debuggee) : m_debuggee(debuggee), m_program(debuggee.program())
{
    // Checkpoints are seldom further apart than this, so more would not save a replay.
    constexpr std::size_t ample = std::size_t{64} << 20;
    m_budget = static_cast<std::int64_t>(std::min(ample, debuggee.engine().memoryBudget() / 4));
}

bool Passages::isInProgress(const Position& edge) const
{
    Position now = m_debuggee.position();
    if (now.levels.size() < edge.levels.size())
        return false;
    now.levels.resize(edge.levels.size());
    now.levels.back().index = edge.levels.back().index;
    // The values of the root block stay to the end of the run.
    return now == edge || edge.levels.size() == 1;
}

Passage Passages::endingAt(const Position& edge)
{
    const int depth = countOf(edge.levels) - 1;
    if (isInProgress(edge))
        return {m_debuggee.machine(), depth};
    while (!m_window.empty() && m_window.back().first >= edge) {
        auto [position, passage] = std::move(m_window.back());
        m_window.pop_back();
        m_bytes -= passage.bytes();
        if (position == edge)
            return std::move(passage);
    }
    m_window.clear();
    m_bytes = 0;
    m_workAtEntry.clear();
    const Machine machine = machineAt(edge, [this](const Machine& passing) { keepIfAtEdge(passing); });
    if (machine.position() != edge)
        throw std::logic_error("the search asked for a pass that the run does not make");
    return {machine, depth};
}

void Passages::keepIfAtEdge(const Machine& machine)
{
    const bool isForward = machine.localPass() == Pass::Forward;
    m_work += machine.lastWork();
    m_workAtEntry.resize(machine.depth() + 1);
    if (machine.index() == (isForward ? 0 : machine.block().size()))
        m_workAtEntry.back() = m_work;
    const bool isAtEdge = machine.index() == (isForward ? machine.block().size() : 0);
    if (!isAtEdge || machine.depth() == 0 || machine.block().role == BlockRole::Predicate)
        return;

    // A tensor that is larger than all the work of the pass is being written in place, as by `out[t] = h`. Holding it
    // would make every trip copy it.
    constexpr std::int64_t alwaysHeld = std::int64_t{64} << 10;
    const std::optional<std::int64_t> entry = m_workAtEntry.back();
    Passage passage(machine, machine.depth(), entry ? std::max(alwaysHeld, m_work - *entry) : Passage::holdsEverything);
    m_bytes += passage.bytes();
    m_window.emplace_back(machine.position(), std::move(passage));
    for (; m_bytes > m_budget; m_window.pop_front())
        m_bytes -= m_window.front().second.bytes();
}

const Run::Edit* Passages::editSeenAt(Slot slot, Position reader) const
{
    const Program::SlotInfo& info = m_program.slot(slot);
    for (const Run::Edit& edit : m_debuggee.run().edits() | std::views::reverse) {
        if (edit.slot != slot)
            continue;
        const Position definition = m_program.gap(info.block, info.definedAt, Pass::Forward, reader);
        reader.pass = definition.pass;
        if (definition <= edit.position && edit.position <= reader)
            return &edit;
    }
    return nullptr;
}

Tensor Passages::valueSeenAt(const Passage& passage, Slot slot, const Position& reader) const
{
    const auto passAround = [&](const Position& inside) {
        return m_program.gap(m_program.slot(slot).block, 0, Pass::Forward, inside);
    };
    for (const Run::Edit& edit : m_debuggee.run().edits()) {
        if (edit.slot != slot || passAround(edit.position) != passAround(reader))
            continue;
        if (const Run::Edit* seen = editSeenAt(slot, reader))
            return seen->tensor;
        if (const auto* original = std::get_if<Tensor>(&edit.replaced))
            return *original;
    }
    return tensorIn(m_program, slot, passage.value(slot));
}

Tensor Passages::recomputeValue(Slot slot, const Position& inside)
{
    const Program::SlotInfo& info = m_program.slot(slot);
    const Position definition = m_program.gap(info.block, info.definedAt, Pass::Forward, inside);
    return tensorIn(m_program, slot, machineAt(definition).value(slot));
}

Tensor Passages::recomputeGradient(Slot slot, const Position& inside)
{
    const Program::SlotInfo& info = m_program.slot(slot);
    const Position complete = m_program.gap(info.block, info.definedAt, Pass::Backward, inside);
    return tensorIn(m_program, slot, machineAt(complete).gradient(slot));
}

Machine Passages::machineAt(const Position& position, const std::function<void(const Machine&)>& visit)
{
    Machine machine = m_debuggee.run().lastCheckpoint([&](const Machine& held) { return held.position() <= position; });
    ReplayStopper stopper(position, visit);
    if (machine.position() < position)
        m_debuggee.run().drive(machine, Position::end(), &stopper);
    return machine;
}

} // namespace backstep
