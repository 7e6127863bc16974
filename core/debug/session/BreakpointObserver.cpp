#include "core/debug/session/BreakpointObserver.h"

#include "core/debug/report/SourceLines.h"

namespace backstep {
namespace {

/// The nodes of a backward block run once, so a breakpoint for either pass means that run.
bool appliesIn(const Program::BlockInfo& block, Pass localPass, const Breakpoint& breakpoint)
{
    return block.isInBackward || breakpoint.pass.value_or(localPass) == localPass;
}

} // namespace

BreakpointObserver::BreakpointObserver(Session& session, Debuggee& debuggee, Observer* other)
    : m_session(session), m_debuggee(debuggee), m_other(other)
{
    const Program& program = debuggee.program();
    for (const Pass pass : {Pass::Forward, Pass::Backward}) {
        for (int block = 0; block < program.blockCount(); ++block)
            m_numbers.at(static_cast<std::size_t>(pass)).emplace_back(program.block(block).size() + 1);
        for (const auto& [number, breakpoint] : session.breakpoints()) {
            if (breakpoint.enabled)
                add(number, breakpoint, pass);
        }
    }
}

void BreakpointObserver::add(int number, const Breakpoint& breakpoint, Pass pass)
{
    m_hasBreakpoints = true;
    m_looksForNonFinite = m_looksForNonFinite || breakpoint.nonFinite;
    if (breakpoint.isForLine && breakpoint.node) {
        addLine(number, breakpoint, pass);
        return;
    }
    const Program& program = m_debuggee.program();
    for (int index = 0; index < program.blockCount(); ++index) {
        const Program::BlockInfo& block = program.block(index);
        if (!appliesIn(block, pass, breakpoint))
            continue;
        std::vector<std::vector<int>>& gaps = m_numbers.at(static_cast<std::size_t>(pass))[index];
        if (breakpoint.node == block.block->paramNode()->id())
            gaps.front().push_back(number);
        if (breakpoint.node == block.block->returnNode()->id())
            gaps.back().push_back(number);
        for (int position = 0; position < block.size(); ++position) {
            const Program::NodeInfo& node = block.nodes[position];
            const bool matches = breakpoint.node == node.node->id() || breakpoint.op == node.node->op() ||
                                 (breakpoint.nonFinite && node.kind == Program::NodeKind::Tensor);
            if (matches && (pass == Pass::Forward || node.isDifferentiated))
                gaps[position + (pass == Pass::Forward ? 1 : 0)].push_back(number);
        }
    }
}

void BreakpointObserver::addLine(int number, const Breakpoint& breakpoint, Pass pass)
{
    const SourceLine line = lineOf(m_session.graph(), breakpoint);
    const std::vector<const Node*> ends = lineEnds(m_session.graph(), line, pass);
    const Program& program = m_debuggee.program();
    for (int index = 0; index < program.blockCount(); ++index) {
        const Program::BlockInfo& block = program.block(index);
        if (!appliesIn(block, pass, breakpoint))
            continue;
        std::vector<std::vector<int>>& gaps = m_numbers.at(static_cast<std::size_t>(pass))[index];
        // A line may begin with indices or shapes. Going backwards, it ends with its first node that has a gradient.
        bool isPending = false;
        for (int position = 0; position < block.size(); ++position) {
            const Program::NodeInfo& node = block.nodes[position];
            const bool goesOn = node.node->op() == op::Constant || isFromLine(*node.node, line);
            isPending = (isPending && goesOn) || std::ranges::find(ends, node.node) != ends.end();
            if (isPending && (pass == Pass::Forward || node.isDifferentiated)) {
                gaps[position + (pass == Pass::Forward ? 1 : 0)].push_back(number);
                isPending = false;
            }
        }
    }
}

const std::vector<int>& BreakpointObserver::numbersAt(const Machine& machine, int gap) const
{
    return m_numbers.at(static_cast<std::size_t>(machine.localPass()))[machine.blockIndexAt(machine.depth())][gap];
}

void BreakpointObserver::adjust(const Machine& machine, Machine::Pace& pace)
{
    if (m_other)
        m_other->adjust(machine, pace);
    const Program::NodeInfo* next = machine.nextNode();
    m_suspect = nullptr;
    if (!m_hasBreakpoints || !next)
        return;
    const int onward = machine.localPass() == Pass::Forward ? 1 : -1;
    int gap = machine.index() + onward;
    while (gap != pace.limit && numbersAt(machine, gap).empty())
        gap += onward;
    pace.limit = gap;
    if (!m_looksForNonFinite || next->kind != Program::NodeKind::Tensor)
        return;
    // Going backwards, a node reads the gradients of its results and adds to those of its operands.
    if (machine.localPass() == Pass::Forward ||
        (next->isDifferentiated && areFinite(next->outputs, Pass::Backward) && areFinite(next->inputs, Pass::Backward)))
        m_suspect = next;
}

bool BreakpointObserver::arrived(const Machine& machine)
{
    const bool goesOn = !m_other || m_other->arrived(machine);
    if (m_scanEnd && machine.position() >= *m_scanEnd)
        return goesOn;
    for (const int number : numbersAt(machine, machine.index())) {
        machine.engine().device().checkFaults(); // A late fault of the run must not be blamed on the condition.
        std::string complaint;
        try {
            if (!holds(m_session.breakpoints().at(number), machine))
                continue;
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            complaint = error.what();
        }
        m_lastHit = {machine.position(), number, complaint};
        return m_scanEnd.has_value();
    }
    return goesOn;
}

bool BreakpointObserver::holds(const Breakpoint& breakpoint, const Machine& machine)
{
    if (breakpoint.nonFinite && (!m_suspect || !hasMadeNonFinite(*m_suspect, machine.localPass())))
        return false;
    return !breakpoint.condition || breakpoint.condition(m_session);
}

/// The operands come last, since a node may read only a slice of a large one, or the machine may have let it go.
bool BreakpointObserver::hasMadeNonFinite(const Program::NodeInfo& node, Pass pass)
{
    return !areFinite(pass == Pass::Forward ? node.outputs : node.inputs, pass) &&
           areFinite(node.inputs, Pass::Forward);
}

bool BreakpointObserver::areFinite(const std::vector<Slot>& slots, Pass pass)
{
    std::vector<Datum> data;
    for (const Slot slot : slots) {
        if (slot != noSlot)
            data.push_back(pass == Pass::Forward ? m_debuggee.value(slot) : m_debuggee.gradient(slot));
    }
    return std::ranges::all_of(m_debuggee.summarize(data),
                               [](const std::optional<Summary>& summary) { return !summary || summary->isFinite(); });
}

} // namespace backstep
