#include "core/debug/session/Stepping.h"

namespace backstep {
namespace {

using NodeKind = Program::NodeKind;

/// The node that the pass crossed to reach a gap; null where it entered the block.
const Program::NodeInfo* nodeBehind(const Program::BlockInfo& block, Pass pass, int gap)
{
    const int index = pass == Pass::Forward ? gap - 1 : gap;
    return index >= 0 && index < block.size() ? &block.nodes[index] : nullptr;
}

/// Whether going this way takes the gaps in the order of the graph.
bool ascends(Pass pass, Direction direction)
{
    return (pass == Pass::Forward) == (direction == Direction::Onward);
}

Position outOf(const Machine& machine, int depth, Direction direction)
{
    Position position = machine.position();
    position.levels.resize(depth);
    position.levels.back().index += ascends(position.localPass(), direction) ? 1 : 0;
    return position;
}

} // namespace

bool Stepping::shows(const Program::NodeInfo& node, Pass pass) const
{
    return node.node->op() != op::Constant && !m_skipped.contains(node.node->id()) &&
           (pass == Pass::Forward || node.isDifferentiated);
}

bool Stepping::isInShownBlock(const Machine& machine) const
{
    for (int depth = 1; depth <= machine.depth(); ++depth) {
        if (!shows(m_program.ownerOf(machine.blockAt(depth)), machine.blockAt(depth - 1).localPass(machine.pass())))
            return false;
    }
    return true;
}

bool Stepping::endsStepAt(const Program::BlockInfo& block, Pass pass, int gap) const
{
    if (const Program::NodeInfo* node = nodeBehind(block, pass, gap))
        return shows(*node, pass);
    // A trip begins for users with its body, not its predicate.
    return block.role != BlockRole::Predicate;
}

bool Stepping::endsStep(const Machine& machine) const
{
    return isInShownBlock(machine) && endsStepAt(machine.block(), machine.localPass(), machine.index());
}

Position Stepping::earlier(const Machine& machine, bool entersBlocks) const
{
    const Pass pass = machine.localPass();
    const Program::BlockInfo& block = machine.block();
    const Program::NodeInfo* node = nodeBehind(block, pass, machine.index());
    if (!node)
        return beforeBlock(machine);

    Position position = machine.position();
    int& gap = position.levels.back().index;
    if (entersBlocks && node->control >= 0 && shows(*node, pass)) {
        const Execution& execution = machine.execution(*node);
        if (pass == Pass::Forward) {
            --gap;
            position.levels.push_back(
                {execution.trips, execution.branch, m_program.block(node->blocks[execution.branch]).size()});
            return position;
        }
        if (node->kind == NodeKind::CustomGradient) {
            if (execution.branch == 1) {
                position.levels.push_back({0, 1, m_program.block(node->blocks[1]).size(), true});
                return position;
            }
        } else if (const std::optional<Position::Level> last = execution.lastPass(m_program, *node)) {
            position.levels.push_back({0, last->block, 0});
            return position;
        }
    }
    const int back = pass == Pass::Forward ? -1 : 1;
    gap += back;
    while (nodeBehind(block, pass, gap) && !endsStepAt(block, pass, gap))
        gap += back;
    return position;
}

/// The position before the one at which the present block was entered.
Position Stepping::beforeBlock(const Machine& machine) const
{
    Position position = machine.position();
    if (machine.depth() == 0)
        return {Pass::Forward, position.levels};
    const Program::NodeInfo& owner = m_program.ownerOf(machine.block());
    Position::Level& level = position.levels.back();
    if (owner.kind == NodeKind::While && machine.localPass() == Pass::Backward) {
        if (level.trip + 1 < machine.execution(owner).trips) {
            level = {level.trip + 1, 1, 0};
            return position;
        }
    } else if (owner.kind == NodeKind::While && (level.block == 1 || level.trip > 0)) {
        const int block = 1 - level.block;
        level = {level.trip - block, block, m_program.block(owner.blocks[block]).size()};
        return position;
    }
    return outOf(machine, machine.depth(), Direction::Reverse);
}

Position Stepping::outside(const Machine& machine, Direction direction) const
{
    if (machine.depth() > 0)
        return outOf(machine, machine.depth(), direction);
    const int size = machine.block().size();
    Position edge{machine.pass(), {{0, 0, ascends(machine.pass(), direction) ? size : 0}}};
    if (edge != machine.position())
        return edge;
    return direction == Direction::Onward ? Position::end() : Position();
}

std::optional<Position> Stepping::otherTrip(const Machine& machine, Direction direction) const
{
    for (int depth = machine.depth(); depth > 0; --depth) {
        const Program::NodeInfo& owner = m_program.ownerOf(machine.blockAt(depth));
        if (owner.kind != NodeKind::While)
            continue;
        Position position = machine.position();
        std::int64_t& trip = position.levels[depth].trip;
        const Pass pass = machine.blockAt(depth).localPass(machine.pass());
        trip += ascends(pass, direction) ? 1 : -1;
        const bool leaves = trip < 0 || (pass == Pass::Backward && trip >= machine.execution(owner).trips);
        return leaves ? outOf(machine, depth, direction) : position;
    }
    return std::nullopt;
}

StepObserver::StepObserver(const Stepping& stepping, const Machine& origin, bool entersBlocks)
    : m_stepping(stepping),
      m_entersBlocks(entersBlocks),
      m_deepest(entersBlocks ? std::numeric_limits<int>::max() : origin.depth())
{
}

void StepObserver::adjust(const Machine& machine, Machine::Pace& pace)
{
    if (machine.depth() > m_deepest || !m_stepping.isInShownBlock(machine))
        return;
    stopAfterOneNode(machine, pace);
    const Program::NodeInfo* next = machine.nextNode();
    pace.entersAll = pace.entersAll || (m_entersBlocks && next && m_stepping.shows(*next, machine.localPass()));
}

bool StepObserver::arrived(const Machine& machine)
{
    if (!m_entersBlocks)
        m_deepest = std::min(m_deepest, machine.depth());
    return machine.depth() > m_deepest || !m_stepping.endsStep(machine);
}

} // namespace backstep
