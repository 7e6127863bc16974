// Following gradients back through the backward pass, which means through the graph in its own order.
// `m_gradients` holds the marked elements of each gradient as it stands at the gap being visited.

#include "core/diagnosis/search/Origins.h"
#include "core/ops/MixedPrecision.h"
#include "core/primitives/Backpropagation.h"

#include <cmath>

namespace backstep {

bool Origins::isAsked(const std::vector<Slot>& slots) const
{
    return std::ranges::any_of(slots, [&](Slot slot) { return m_gradients.contains(slot); });
}

/// The gradients of `to` were added to those of `from`. ElementMarks that lead to finite elements are dropped later.
void Origins::passOn(const std::vector<Slot>& from, const std::vector<Slot>& to)
{
    for (std::size_t position = 0; position < to.size(); ++position) {
        if (const auto trail = m_gradients.find(from[position]); trail != m_gradients.end())
            mergeTrails(m_gradients[to[position]], trail->second);
    }
}

void Origins::searchBackward(Position gap)
{
    if (m_gradients.empty())
        return;
    // From inside a backward block, the gradients to follow are those that stood before its node.
    if (gap.localPass() != gap.pass) {
        gap.levels.erase(std::ranges::find_if(gap.levels, &Position::Level::isBackwardBlock), gap.levels.end());
        ++gap.levels.back().index;
    }
    m_debuggee.seek(gap);
    const Program::BlockInfo* block = &m_debuggee.machine().block();
    const auto lastPassOf = [&](const Program::NodeInfo& node, Position after) {
        ++after.levels.back().index;
        m_debuggee.seek(after);
        return m_debuggee.machine().execution(node).lastPass(m_program, node);
    };
    std::vector<std::int64_t> tripCounts;
    for (int depth = 1; depth <= m_debuggee.machine().depth(); ++depth)
        tripCounts.push_back(
            m_debuggee.machine().execution(m_program.ownerOf(m_debuggee.machine().blockAt(depth))).trips);

    while (gap.levels.size() > 1 || gap.levels.back().index < block->size()) {
        Position::Level& level = gap.levels.back();
        if (level.index == block->size()) {
            const Program::NodeInfo& owner = m_program.ownerOf(*block);
            passOn(block->outputs, owner.outputs);
            m_gradients.erase(m_gradients.lower_bound(block->firstSlot), m_gradients.lower_bound(block->endSlot));
            if (++level.trip < tripCounts.back() && (isAsked(owner.outputs) || isAsked(owner.captures))) {
                level.index = 0;
                passOn(owner.outputs, block->inputs);
                for (const Slot output : owner.outputs)
                    m_gradients.erase(output);
                continue;
            }
            block = &m_program.block(block->parent);
            tripCounts.pop_back();
            gap.levels.pop_back();
        } else if (const Program::NodeInfo& node = block->nodes[level.index];
                   node.isDifferentiated && (isAsked(node.inputs) || isAsked(node.captures))) {
            if (node.control < 0) {
                followNodeGradient(gap, node);
            } else if (node.kind == Program::NodeKind::CustomGradient) {
                followWrittenGradients(gap, node);
            } else if (const std::optional<Position::Level> last = lastPassOf(node, gap)) {
                block = &m_program.block(node.blocks[last->block]);
                tripCounts.push_back(last->trip + 1);
                gap.levels.push_back({0, last->block, 0});
                passOn(node.inputs, block->inputs);
                continue;
            } else {
                passOn(node.inputs, node.outputs);
            }
        }
        ++gap.levels.back().index;
    }
}

/// `after` is the gap that the node's backward step leads to.
void Origins::followNodeGradient(const Position& after, const Program::NodeInfo& node)
{
    Position before = after;
    ++before.levels.back().index;
    m_debuggee.seek(before);
    if (node.kind == Program::NodeKind::List) {
        followListGradient(node);
        return;
    }
    Device& device = m_debuggee.engine().device();
    prim::Trace trace(Plan::evaluator(device));
    std::map<Slot, prim::Expr> gradients;
    for (const std::vector<Slot>* slots : {&node.outputs, &node.inputs}) {
        for (const Slot slot : *slots) {
            const Datum held = slot == noSlot ? Datum() : m_debuggee.gradient(slot);
            const auto* tensor = std::get_if<Tensor>(&held);
            gradients.try_emplace(slot, tensor ? trace.addArgument(*tensor) : prim::Expr());
        }
    }
    std::map<Slot, prim::Expr> values;
    const NodeTrace traced = replay(node, trace, values);
    prim::Backpropagation backpropagation(trace, traced.first, traced.first);
    std::vector<Slot> asked;
    for (const auto& [slot, operand] : values) {
        if (m_gradients.contains(slot) && isFloat(operand.dtype())) {
            asked.push_back(slot);
            backpropagation.want(operand, gradients.at(slot));
        }
    }
    std::vector<prim::Expr> incoming;
    std::vector<int> results;
    for (int position = 0; position < countOf(node.outputs); ++position) {
        incoming.push_back(gradients.at(node.outputs[position]));
        if (const prim::Expr result = traced.outputs[position]; result.id() >= traced.first) {
            values[node.outputs[position]] = result;
            results.push_back(result.id());
        }
    }
    backpropagation.run(traced.outputs, incoming);

    std::map<int, ElementMarks> marks;
    m_replayTargets.clear();
    for (const Slot slot : asked) {
        const Trail trail = std::move(m_gradients.extract(slot).mapped());
        const bool staysWide = isFused(*m_program.slot(slot).value);
        if (const prim::Expr total = backpropagation.gradientOf(values.at(slot), staysWide); total.defined()) {
            mergeMarks(marks[total.id()], trail.begin()->second);
            m_replayTargets[total.id()] = slot;
        }
    }
    Autopsy autopsy(trace, device);
    const std::map<int, ElementMarks> arrived =
        follow({node, traced, trace, autopsy, incoming.front()}, after, marks, results);
    for (const auto& [slot, gradient] : gradients) {
        if (const auto found = arrived.find(gradient.id()); found != arrived.end())
            mergeMarks(m_gradients[slot][0], found->second);
    }
    for (const auto& [slot, value] : values) {
        const bool isResult = std::ranges::count(node.outputs, slot) > 0;
        if (const auto found = arrived.find(value.id()); found != arrived.end())
            followValue(slot, isResult ? before : after, {{0, found->second}});
    }
}

/// What a backward block gives are values, and are followed as such, back to the gradients that it was given.
void Origins::followWrittenGradients(Position after, const Program::NodeInfo& node)
{
    const Program::BlockInfo& backward = m_program.block(node.blocks.back());
    Position end = std::move(after);
    end.levels.push_back({0, 1, backward.size(), true});
    m_debuggee.seek(end);
    if (m_debuggee.position() != end)
        return;
    for (std::size_t position = 0; position < node.inputs.size(); ++position) {
        const auto asked = m_gradients.find(node.inputs[position]);
        const Slot written = backward.outputs[position];
        if (asked == m_gradients.end() || written == noSlot)
            continue;
        // Other nodes add to the same gradient, so the marks may be theirs.
        const Tensor elements = m_debuggee.engine().device().download(std::get<Tensor>(m_debuggee.value(written)));
        ElementMarks marks = asked->second[0];
        std::erase_if(marks, [&](const auto& mark) { return std::isfinite(elementAt(elements, mark.first)); });
        if (!marks.empty())
            followValue(written, end, {{0, std::move(marks)}});
    }
    searchValues(Pass::Backward);
}

void Origins::followListGradient(const Program::NodeInfo& node)
{
    for (int input = 0; input < countOf(node.inputs); ++input) {
        const auto trail = m_gradients.find(node.inputs[input]);
        if (trail == m_gradients.end() || node.node->op() == op::ListLength)
            continue;
        if (const Trail moved = acrossListOperator(node, input, trail->second, true); !moved.empty())
            mergeTrails(m_gradients[node.outputs.front()], moved);
    }
}

} // namespace backstep
