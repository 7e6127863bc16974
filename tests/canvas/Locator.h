#pragma once

#include "ui/canvas/GraphView.h"

#include <algorithm>

namespace backstep::test {

/// Finds where things are in a canvas's viewport, for a test to point at. What is not drawn gives a null result.
class Locator {
public:
    explicit Locator(GraphView& view) : m_stage(view.stage()) {}

    /// The inside of a block that is drawn open.
    QRect blockRect(BlockId block) const
    {
        const canvas::Section* section = sectionOf(block);
        return section ? m_stage.camera.toView(section->rect) : QRect();
    }

    /// The pill of an input or output of a block.
    QRect portRect(BlockId block, edits::Side side, int position) const
    {
        const canvas::Section* section = sectionOf(block);
        for (const int index : section ? section->boxes : std::vector<int>()) {
            const canvas::Box& box = diagram().boxes[index];
            if (box.rank == position && (box.pin == canvas::Pin::Left) == (side == edits::Side::Inputs))
                return m_stage.camera.toView(box.rect);
        }
        return {};
    }

    /// Where a wire from the value is picked up.
    QPoint outputPoint(ValueId value) const
    {
        return connectorPoint([&](const canvas::Connector& each) { return each.value && each.value->id() == value; });
    }

    /// Where a wire to the port is dropped, or pulled off.
    QPoint inputPoint(InputPort port) const
    {
        return connectorPoint([&](const canvas::Connector& each) { return endsAt(each.use, port); });
    }

    /// The "+" that adds a port to a block.
    QPoint adderPoint(BlockId block, edits::Side side) const
    {
        using Kind = canvas::Connector::Kind;
        const Kind kind = side == edits::Side::Inputs ? Kind::AddsInput : Kind::AddsOutput;
        return connectorPoint(
            [&](const canvas::Connector& each) { return each.kind == kind && idOf(*each.block) == block; });
    }

    /// The middle of the last stretch of the wire that ends at the port, which it shares with no other wire.
    QPoint wirePoint(InputPort port) const
    {
        for (const canvas::Wire& wire : diagram().wires) {
            if (endsAt(wire.use, port))
                return m_stage.camera.transform().map((wire.route.back() + wire.route.end()[-2]) / 2).toPoint();
        }
        return {};
    }

private:
    static bool endsAt(const Use& use, const InputPort& port)
    {
        return use.user && use.user->id() == port.node && use.position == port.position;
    }

    const canvas::Diagram& diagram() const { return m_stage.scene()->diagram(); }

    const canvas::Section* sectionOf(BlockId block) const
    {
        const Node* parameters = canvas::findNode(*m_stage.scene()->subject().graph, block);
        return parameters ? diagram().sectionOf(*parameters->block()) : nullptr;
    }

    QPoint connectorPoint(const std::function<bool(const canvas::Connector&)>& isWanted) const
    {
        for (const canvas::Box& box : diagram().boxes) {
            if (const auto found = std::ranges::find_if(box.connectors, isWanted); found != box.connectors.end())
                return m_stage.camera.transform().map(found->at).toPoint();
        }
        return {};
    }

    const canvas::Stage& m_stage;
};

} // namespace backstep::test
