#include "core/diagnosis/search/ValueSweep.h"

#include <utility>

namespace backstep {
namespace {

bool marksAnything(const std::vector<Trail>& trails)
{
    return !std::ranges::all_of(trails, &Trail::isEmpty);
}

} // namespace

ValueSweep::ValueSweep(Passages& passages, Masks& masks, NodeFollower& follower, Listener& listener)
    : m_passages(passages),
      m_program(passages.debuggee().program()),
      m_masks(masks),
      m_follower(follower),
      m_listener(listener),
      m_trails(m_program.missingSlot())
{
}

bool ValueSweep::endsHere(Slot slot, const Position& reader, const Trail& trail)
{
    if (trail.isEmpty())
        return true;
    if (const Run::Edit* edit = m_passages.editSeenAt(slot, reader)) {
        m_listener.reached({Source::Kind::WhatIf, slot, edit->position, edit->tensor}, trail);
        return true;
    }
    if (!m_program.isLiteral(slot))
        return false;
    const Program::SlotInfo& info = m_program.slot(slot);
    const Position definition = m_program.gap(info.block, info.definedAt, Pass::Forward, reader);
    m_listener.reached({Source::Kind::Constant, slot, definition, *info.value->literal()}, trail);
    return true;
}

void ValueSweep::mark(Slot slot, const Position& reader, Trail trail)
{
    if (endsHere(slot, reader, trail))
        return;
    const int block = m_program.slot(slot).block;
    const Position end = m_program.gap(block, m_program.block(block).size(), Pass::Forward, reader);
    m_masks.merge(m_waiting[end].trails[slot], std::move(trail));
}

void ValueSweep::give(Slot slot, const Position& reader, Trail trail)
{
    if (!endsHere(slot, reader, trail))
        m_masks.merge(m_trails[slot], std::move(trail));
}

std::vector<Trail> ValueSweep::take(const std::vector<Slot>& slots)
{
    std::vector<Trail> trails;
    trails.reserve(slots.size());
    for (const Slot slot : slots)
        trails.push_back(std::exchange(m_trails[slot], {}));
    return trails;
}

void ValueSweep::finishTrip(int body, const Position& inside)
{
    Position end = m_program.gap(body, m_program.block(body).size(), Pass::Forward, inside);
    const auto present = m_waiting.find(end);
    --end.levels.back().trip;
    const auto earlier = m_waiting.find(end);
    Device& device = m_passages.debuggee().engine().device();
    const auto areAlike = [&](const auto& one, const auto& other) {
        const auto* mask = std::get_if<Tensor>(&one.second.marks);
        return one.first == other.first && mask &&
               sameBits(device.download(*mask), device.download(std::get<Tensor>(other.second.marks)));
    };
    if (present == m_waiting.end() || earlier == m_waiting.end() ||
        !std::ranges::equal(present->second.trails, earlier->second.trails, areAlike))
        return;
    for (auto& [slot, trail] : present->second.trails)
        trail.concern.merge(earlier->second.trails.at(slot).concern);
    present->second.earlierTrips = earlier->second.earlierTrips + 1;
    m_waiting.erase(earlier);
}

void ValueSweep::takeUpWaiting(const Position& end)
{
    auto entry = m_waiting.extract(end);
    if (!entry)
        return;
    for (const auto& [slot, trail] : entry.mapped().trails)
        m_masks.merge(m_trails[slot], trail);
    if (entry.mapped().earlierTrips-- > 0) {
        --entry.key().levels.back().trip;
        m_waiting.insert(std::move(entry));
    }
}

/// All that is later than the frame has been taken up.
std::optional<Position::Level> ValueSweep::latestWaitingIn(const Position& beforeFrame) const
{
    if (m_waiting.empty() || m_waiting.rbegin()->first <= beforeFrame)
        return std::nullopt;
    return m_waiting.rbegin()->first.levels[beforeFrame.levels.size()];
}

void ValueSweep::run()
{
    if (m_waiting.empty())
        return;
    const Program::BlockInfo& root = m_program.block(0);
    sweepBlock(0, m_program.gap(0, root.size(), Pass::Forward, {}));
    for (const Slot input : root.inputs) {
        if (const Trail trail = std::exchange(m_trails[input], {}); !trail.isEmpty()) {
            const auto& given = std::get<Tensor>(m_passages.debuggee().run().start().value(input));
            m_listener.reached({Source::Kind::Input, input, {}, given}, trail);
        }
    }
}

std::vector<Trail> ValueSweep::runBackwardBlock(const Program::NodeInfo& owner, const Position& end)
{
    if (!m_waiting.empty() && m_waiting.rbegin()->first.pass == Pass::Backward)
        sweepBlock(owner.blocks.back(), end);
    for (const Slot residual : owner.residuals)
        mark(residual, end, std::exchange(m_trails[residual], {}));
    return take(m_program.block(owner.blocks.back()).inputs);
}

void ValueSweep::sweepBlock(int index, const Position& end)
{
    const Program::BlockInfo& block = m_program.block(index);
    const Passage passage = m_passages.endingAt(end);
    takeUpWaiting(end);
    Position before = end;
    for (int position = block.size() - 1; position >= 0; --position) {
        const Program::NodeInfo& node = block.nodes[position];
        before.levels.back().index = position;
        if (node.control >= 0)
            crossFrame(passage, node, before);
        else if (node.kind == Program::NodeKind::List)
            crossListOperator(passage, node, before);
        else
            crossNode(passage, node, before);
    }
}

void ValueSweep::crossNode(const Passage& passage, const Program::NodeInfo& node, const Position& before)
{
    for (int result = 0; result < countOf(node.outputs); ++result) {
        if (m_trails[node.outputs[result]].isEmpty())
            continue;
        const Visit visit(m_passages, passage, before, result);
        std::vector<Trail> trails(visit.sources.size());
        for (int input = 0; input < countOf(node.inputs); ++input) {
            if (visit.sources[input].defined() && !m_passages.editSeenAt(node.inputs[input], before))
                trails[input] = std::exchange(m_trails[node.inputs[input]], {});
        }
        m_listener.crossed(m_follower.cross(visit, std::exchange(m_trails[node.outputs[result]], {}), true, trails));
        for (int input = 0; input < countOf(node.inputs); ++input)
            give(node.inputs[input], before, std::move(trails[input]));
    }
}

void ValueSweep::crossListOperator(const Passage& passage, const Program::NodeInfo& node, const Position& before)
{
    Trail trail = std::exchange(m_trails[node.outputs.front()], {});
    if (trail.isEmpty())
        return;
    trail.concern.nodes.insert(node.node->id());
    for (int input = 0; input < countOf(node.inputs); ++input) {
        if (node.inputs[input] != noSlot)
            give(node.inputs[input], before,
                 {m_masks.acrossListOperator(passage, node, input, trail.marks, false), trail.concern});
    }
}

void ValueSweep::crossFrame(const Passage& passage, const Program::NodeInfo& node, const Position& before)
{
    std::vector<Trail> carried = take(node.outputs);
    std::optional<Position::Level> level;
    if (marksAnything(carried)) {
        const bool isCustom = node.kind == Program::NodeKind::CustomGradient;
        level = isCustom ? Position::Level() : passage.execution(node).lastPass(m_program, node);
    }
    while (level || (!marksAnything(carried) && (level = latestWaitingIn(before)))) {
        const int index = node.blocks[level->block];
        const Program::BlockInfo& block = m_program.block(index);
        Position end = before;
        end.levels.push_back({level->trip, level->block, block.size()});
        for (std::size_t position = 0; position < std::min(carried.size(), block.outputs.size()); ++position)
            give(block.outputs[position], end, std::move(carried[position]));
        sweepBlock(index, end);
        carried = take(block.inputs);
        const bool goesOn = level->trip > 0 && marksAnything(carried);
        level = goesOn ? std::optional(Position::Level{level->trip - 1, 1}) : std::nullopt;
    }
    for (std::size_t position = 0; position < std::min(carried.size(), node.inputs.size()); ++position)
        give(node.inputs[position], before, std::move(carried[position]));
}

} // namespace backstep
