#include "core/diagnosis/search/GradientSweep.h"

#include <bit>
#include <utility>

namespace backstep {
namespace {

bool isReachedByGradient(const Passage& passage, const Program::NodeInfo& node)
{
    return std::ranges::any_of(node.outputs, [&](Slot result) {
        const auto* list = std::get_if<TensorList>(&passage.gradient(result));
        return list ? list->definedCount() > 0 : std::holds_alternative<Tensor>(passage.gradient(result));
    });
}

bool isSlotOf(const Program::BlockInfo& block, Slot slot)
{
    return slot >= block.firstSlot && slot < block.endSlot;
}

} // namespace

GradientSweep::GradientSweep(Passages& passages, Masks& masks, NodeFollower& follower, ValueSweep& values,
                             ValueSweep::Listener& listener)
    : m_passages(passages),
      m_program(passages.debuggee().program()),
      m_masks(masks),
      m_follower(follower),
      m_values(values),
      m_listener(listener),
      m_sums(m_program.missingSlot())
{
}

void GradientSweep::mark(Slot slot, Trail trail)
{
    if (!trail.isEmpty())
        m_masks.merge(m_sums[slot].trail, std::move(trail));
}

bool GradientSweep::isMarked(const std::vector<Slot>& slots) const
{
    return std::ranges::any_of(slots, [&](Slot slot) { return slot != noSlot && !m_sums[slot].trail.isEmpty(); });
}

void GradientSweep::noteShare(Slot slot, bool explains, const Position& position, const Program::NodeInfo& node)
{
    Sum& sum = m_sums[slot];
    sum.isExplained = sum.isExplained || explains;
    if (sum.isExplained)
        sum.shares.clear();
    else
        sum.shares.push_back({position, node.node});
}

/// For a share that is another gradient, which has been added at `position`. Gives the trail for that.
Trail GradientSweep::offer(Slot slot, const Datum& share, const Position& position, const Program::NodeInfo& node)
{
    const Trail& trail = m_sums[slot].trail;
    if (trail.isEmpty())
        return {};
    Trail passed{m_masks.whereNonFinite(trail.marks, share), trail.concern};
    noteShare(slot, !passed.isEmpty(), position, node);
    return passed;
}

void GradientSweep::close(Slot slot)
{
    if (m_sums[slot].trail.isEmpty() && !m_sums[slot].isExplained)
        return;
    Sum sum = std::exchange(m_sums[slot], {});
    if (sum.shares.size() > 1 && std::holds_alternative<Tensor>(sum.trail.marks))
        m_unexplained[slot] = std::move(sum);
}

void GradientSweep::closeBlock(const Program::BlockInfo& block)
{
    for (Slot slot = block.firstSlot; slot < block.endSlot; ++slot)
        close(slot);
}

/// A gradient that is finite so far has no bad share earlier in time, so the later trips need no visit for it.
void GradientSweep::closeFiniteCaptures(const Program::NodeInfo& loop, const Position& gap)
{
    std::optional<Machine> machine;
    for (const Slot slot : loop.captures) {
        const Trail& trail = m_sums[slot].trail;
        if (trail.isEmpty())
            continue;
        if (!machine)
            machine = m_passages.machineAt(gap);
        if (std::holds_alternative<std::monostate>(m_masks.whereNonFinite(trail.marks, machine->gradient(slot))))
            close(slot);
    }
}

std::optional<GradientSweep::Overflow> GradientSweep::locate(Slot slot, const Sum& sum)
{
    std::optional<Overflow> earliest;
    const auto isSpoiled = [&](const Share& share) {
        const Datum marks =
            m_masks.whereNonFinite(sum.trail.marks, m_passages.machineAt(share.position).gradient(slot));
        const auto* mask = std::get_if<Tensor>(&marks);
        if (mask)
            earliest = {slot, share.position, share.node, *mask, sum.trail.concern};
        return mask != nullptr;
    };
    std::ignore = std::ranges::partition_point(sum.shares, isSpoiled);
    return earliest;
}

std::vector<GradientSweep::Overflow> GradientSweep::run()
{
    const Position start = m_passages.debuggee().position();
    if (start.pass == Pass::Forward)
        return {};
    sweepBlock(m_passages.endingAt(Position::end()), Position::end(), &start);
    closeBlock(m_program.block(0));
    std::vector<Overflow> overflows;
    for (const auto& [slot, sum] : m_unexplained) {
        if (std::optional<Overflow> overflow = locate(slot, sum))
            overflows.push_back(std::move(*overflow));
    }
    return overflows;
}

void GradientSweep::sweepBlock(const Passage& passage, Position gap, const Position* start)
{
    const Program::BlockInfo& block = passage.block();
    int& index = gap.levels.back().index;
    index = start ? start->levels[block.depth].index : 0;
    if (start && countOf(start->levels) > block.depth + 1) {
        const Program::NodeInfo& entered = block.nodes[index];
        if (entered.kind == Program::NodeKind::CustomGradient)
            crossCustomGradient(entered, gap, false);
        else
            crossFrame(passage, entered, gap, start);
        ++index;
    }
    for (; index < block.size(); ++index) {
        const Program::NodeInfo& node = block.nodes[index];
        if (!node.isDifferentiated || !(isMarked(node.inputs) || isMarked(node.captures)) ||
            !isReachedByGradient(passage, node))
            continue;
        if (node.kind == Program::NodeKind::List)
            crossListOperator(passage, node, gap);
        else if (node.kind == Program::NodeKind::CustomGradient)
            crossCustomGradient(node, gap, true);
        else if (node.control >= 0)
            crossFrame(passage, node, gap, nullptr);
        else
            crossNode(passage, node, gap);
        for (const Slot slot : node.dying) {
            if (isSlotOf(block, slot))
                close(slot);
        }
    }
}

void GradientSweep::crossNode(const Passage& passage, const Program::NodeInfo& node, const Position& before)
{
    for (int input = 0; input < countOf(node.inputs); ++input) {
        const Slot slot = node.inputs[input];
        if (!isFirstMention(node, input) || m_sums[slot].trail.isEmpty())
            continue;
        const Program::SlotInfo& info = m_program.slot(slot);
        const bool isLastShare = isSlotOf(passage.block(), slot) && info.lastUse == before.levels.back().index;
        const bool isOnlyShare = isLastShare && info.value->uses().size() == 1;
        // A mask that is needed no more is handed over, so that the plan may write into it.
        Sum& sum = m_sums[slot];
        Trail trail = isOnlyShare || (isLastShare && sum.isExplained) ? std::exchange(sum.trail, {}) : sum.trail;

        const Visit visit(m_passages, passage, before, input);
        const int firstGradient = visit.firstGradientSource();
        std::vector<Trail> trails(visit.sources.size());
        for (int source = firstGradient; source < countOf(trails); ++source)
            trails[source] = std::exchange(m_sums[visit.slotOfSource(source)].trail, {});
        const NodeFollower::Outcome outcome = m_follower.cross(visit, std::move(trail), isOnlyShare, trails);
        m_listener.crossed(outcome);
        noteShare(slot, outcome.leadsOn || isOnlyShare, before, node);
        for (int source = 0; source < countOf(trails); ++source) {
            if (source < firstGradient)
                m_values.mark(visit.slotOfSource(source), before, std::move(trails[source]));
            else
                mark(visit.slotOfSource(source), std::move(trails[source]));
        }
    }
}

void GradientSweep::crossListOperator(const Passage& passage, const Program::NodeInfo& node, const Position& before)
{
    const Datum& incoming = passage.gradient(node.outputs.front());
    for (int input = 0; input < countOf(node.inputs); ++input) {
        const Slot slot = node.inputs[input];
        if (slot == noSlot || m_sums[slot].trail.isEmpty())
            continue;
        // An element's share is at hand. Any other is taken on trust, and the next node looks at it.
        const bool isElement = node.node->op() == op::List || (node.node->op() == op::ListInsert && input == 1);
        Trail trail = isElement
                          ? offer(slot, m_masks.acrossListOperator(passage, node, input, incoming, false), before, node)
                          : m_sums[slot].trail;
        if (!isElement)
            noteShare(slot, true, before, node);
        if (trail.isEmpty())
            continue;
        trail.marks = m_masks.acrossListOperator(passage, node, input, trail.marks, true);
        trail.concern.nodes.insert(node.node->id());
        mark(node.outputs.front(), std::move(trail));
    }
}

/// What a backward block gives are values, and are followed as such, back to the gradients that it was given.
void GradientSweep::crossCustomGradient(const Program::NodeInfo& node, const Position& before, bool hasEnded)
{
    const Program::BlockInfo& backward = m_program.block(node.blocks.back());
    Position end = before;
    end.levels.push_back({0, 1, backward.size(), true});
    if (hasEnded) {
        const Passage passage = m_passages.endingAt(end);
        for (std::size_t position = 0; position < node.inputs.size(); ++position) {
            const Slot written = backward.outputs[position];
            if (written != noSlot && written != m_program.missingSlot())
                m_values.mark(written, end, offer(node.inputs[position], passage.value(written), before, node));
        }
    }
    std::vector<Trail> trails = m_values.runBackwardBlock(node, end);
    for (std::size_t position = 0; position < trails.size(); ++position)
        mark(node.outputs[position], std::move(trails[position]));
}

void GradientSweep::crossFrame(const Passage& passage, const Program::NodeInfo& node, const Position& before,
                               const Position* start)
{
    constexpr std::int64_t firstLook = 4;
    const std::optional<Position::Level> last = passage.execution(node).lastPass(m_program, node);
    if (!last) {
        for (std::size_t position = 0; position < node.inputs.size(); ++position)
            mark(node.outputs[position],
                 offer(node.inputs[position], passage.gradient(node.outputs[position]), before, node));
        return;
    }
    const Program::BlockInfo& block = m_program.block(node.blocks[last->block]);
    Position gap = before;
    gap.levels.push_back({start ? start->levels[block.depth].trip : 0, last->block, 0});
    // The gradient of each of the `givers` has a share, added at `added`, from the slot that its value is handed to.
    const std::vector<Slot>* givers = &node.inputs;
    Position added = before;
    const auto handOn = [&](const std::vector<Slot>& takers, const Passage& holder) {
        std::vector<Trail> trails;
        for (std::size_t position = 0; position < takers.size(); ++position)
            trails.push_back(offer((*givers)[position], holder.gradient(takers[position]), added, node));
        closeBlock(block);
        for (std::size_t position = 0; position < takers.size(); ++position)
            mark(takers[position], std::move(trails[position]));
    };
    for (std::int64_t& trip = gap.levels.back().trip; trip <= last->trip; ++trip) {
        if (!start && trip >= firstLook && std::has_single_bit(static_cast<std::uint64_t>(trip)))
            closeFiniteCaptures(node, gap);
        if (!start && !isMarked(*givers) && !isMarked(node.captures))
            break;
        const Passage inner = m_passages.endingAt(gap);
        if (!start)
            handOn(block.inputs, inner);
        sweepBlock(inner, gap, std::exchange(start, nullptr));
        m_values.finishTrip(node.blocks[last->block], gap);
        givers = &block.outputs;
        added = gap;
        added.levels.back().index = block.size();
    }
    if (gap.levels.back().trip > last->trip)
        handOn(node.outputs, passage);
    closeBlock(block);
}

} // namespace backstep
