// Following values back through the forward pass, latest definition first.

#include "core/diagnosis/search/Origins.h"

#include <cmath>
#include <ranges>

namespace backstep {

void Origins::followValue(Slot slot, Position user, const Trail& trail)
{
    if (trail.empty())
        return;
    const Program::SlotInfo& info = m_program.slot(slot);
    Position definition = m_program.gap(info.block, info.definedAt, Pass::Forward, user);
    user.pass = definition.pass;

    for (const Run::Edit& edit : m_debuggee.run().edits() | std::views::reverse) {
        if (edit.slot == slot && definition <= edit.position && edit.position <= user) {
            followSupplied(edit.position, slot, edit.tensor, trail, "The what-if for");
            return;
        }
    }
    mergeTrails(m_values[{std::move(definition), slot}], trail);
}

void Origins::searchValues(Pass pass)
{
    while (!m_values.empty() && m_values.rbegin()->first.first.pass >= pass) {
        const auto latest = m_values.extract(std::prev(m_values.end()));
        followDefinition(latest.key().first, latest.key().second, latest.mapped());
    }
}

void Origins::followDefinition(const Position& position, Slot slot, const Trail& trail)
{
    const Program::SlotInfo& info = m_program.slot(slot);
    if (const Tensor* literal = info.value->literal()) {
        followSupplied(position, slot, *literal, trail, "The constant");
        return;
    }
    if (info.definedAt == 0) {
        followBlockInput(position, slot, trail);
        return;
    }
    const Program::NodeInfo& node = m_program.block(info.block).nodes[info.definedAt - 1];
    Position before = position;
    --before.levels.back().index;
    if (node.kind == Program::NodeKind::Tensor) {
        followNode(position, node, slot, trail);
        return;
    }
    m_debuggee.seek(position);
    if (node.control >= 0) {
        followControl(before, node, info.value->position(), trail);
        return;
    }
    for (int input = 0; input < countOf(node.inputs); ++input) {
        if (node.inputs[input] != noSlot)
            followValue(node.inputs[input], before, acrossListOperator(node, input, trail, false));
    }
}

void Origins::followBlockInput(Position position, Slot slot, const Trail& trail)
{
    const Program::BlockInfo& block = m_program.block(m_program.slot(slot).block);
    const Value& value = *m_program.slot(slot).value;
    if (block.parent < 0) {
        followSupplied(position, slot, std::get<Tensor>(m_debuggee.run().start().value(slot)), trail,
                       value.isParameter() ? "The parameter" : "The input");
        return;
    }
    const Program::NodeInfo& owner = m_program.ownerOf(block);
    if (block.role == BlockRole::Backward) {
        mergeTrails(m_gradients[owner.outputs[value.position()]], trail);
        return;
    }
    Position::Level& level = position.levels.back();
    if (level.trip == 0) {
        position.levels.pop_back();
        followValue(owner.inputs[value.position()], position, trail);
        return;
    }
    const Program::BlockInfo& body = m_program.block(owner.blocks.back());
    level = {level.trip - 1, 1, body.size()};
    followValue(body.outputs[value.position()], position, trail);
}

/// `position` is just before the node, and the machine just after it.
void Origins::followControl(Position position, const Program::NodeInfo& node, int output, const Trail& trail)
{
    const std::optional<Position::Level> last = m_debuggee.machine().execution(node).lastPass(m_program, node);
    if (last)
        position.levels.push_back(*last);
    followValue(last ? m_program.block(node.blocks[last->block]).outputs[output] : node.inputs[output], position,
                trail);
}

void Origins::followSupplied(const Position& position, Slot slot, const Tensor& tensor, const Trail& trail,
                             std::string_view how)
{
    const Value& value = *m_program.slot(slot).value;
    const Tensor elements = m_debuggee.engine().device().download(tensor);
    for (const auto& [element, mark] : trail.begin()->second) {
        if (!std::isnan(elementAt(elements, element))) {
            supplied(mark);
            continue;
        }
        report({.mechanism = value.isParameter() ? "bad_parameter" : "bad_input",
                .position = position,
                .node = value.literal() ? std::optional(value.node()->id()) : std::nullopt,
                .value = value.id(),
                .title = fmt::format("{} {} arrives with NaN", how, value.name()),
                .cause = fmt::format("It is NaN{} before any operator reads it.",
                                     wording::atElement(element, elements.sizes()))},
               mark.reach);
    }
}

void Origins::followNode(const Position& position, const Program::NodeInfo& node, Slot slot, const Trail& trail)
{
    Position before = position;
    --before.levels.back().index;
    m_debuggee.seek(before);
    Device& device = m_debuggee.engine().device();
    prim::Trace trace(Plan::evaluator(device));
    std::map<Slot, prim::Expr> values;
    const NodeTrace traced = replay(node, trace, values);
    Autopsy autopsy(trace, device);
    const int result = traced.outputs[m_program.slot(slot).value->position()].id();
    m_replayTargets = {{result, slot}};
    const std::map<int, ElementMarks> arrived =
        follow({node, traced, trace, autopsy}, position, {{result, trail.begin()->second}}, {});
    for (const auto& [input, operand] : values) {
        if (const auto marks = arrived.find(operand.id()); marks != arrived.end())
            followValue(input, before, {{0, marks->second}});
    }
}

} // namespace backstep
