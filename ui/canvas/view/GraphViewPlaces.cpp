#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/view/GraphViewParts.h"

namespace backstep {
namespace {

const Node* shownNode(const canvas::Stage& stage, NodeId id)
{
    return stage.scene() ? canvas::findNode(*stage.scene()->subject().graph, id) : nullptr;
}

const canvas::Section* shownSection(const canvas::Stage& stage, BlockId block)
{
    const Node* parameters = shownNode(stage, block);
    return parameters ? stage.scene()->diagram().sectionOf(*parameters->block()) : nullptr;
}

QRect rectInView(const canvas::Stage& stage, const QRectF& rect)
{
    const QRectF mapped = stage.camera.transform().mapRect(rect);
    return {mapped.topLeft().toPoint(), mapped.bottomRight().toPoint()};
}

QPoint connectorInView(const canvas::Stage& stage, const std::function<bool(const canvas::Connector&)>& isWanted)
{
    if (!stage.scene())
        return {};
    for (const canvas::Box& box : stage.scene()->diagram().boxes) {
        if (const auto found = std::ranges::find_if(box.connectors, isWanted); found != box.connectors.end())
            return stage.camera.transform().map(found->at).toPoint();
    }
    return {};
}

bool endsAt(const Use& use, const InputPort& port)
{
    return use.user && use.user->id() == port.node && use.position == port.position;
}

} // namespace

QPointF GraphView::mapToScene(const QPoint& point) const
{
    return m_parts->stage.camera.toScene(point);
}

QRect GraphView::nodeRect(NodeId node) const
{
    const canvas::Stage& stage = m_parts->stage;
    const Node* found = shownNode(stage, node);
    const int box = found ? stage.scene()->diagram().standIn(*found) : -1;
    return box < 0 ? QRect() : rectInView(stage, canvas::handleOf(stage.scene()->diagram().boxes[box]));
}

QRect GraphView::blockRect(BlockId block) const
{
    const canvas::Section* section = shownSection(m_parts->stage, block);
    return section ? rectInView(m_parts->stage, section->rect) : QRect();
}

QRect GraphView::portRect(BlockId block, edits::Side side, int position) const
{
    const canvas::Section* section = shownSection(m_parts->stage, block);
    for (const int index : section ? section->boxes : std::vector<int>()) {
        const canvas::Box& box = m_parts->stage.scene()->diagram().boxes[index];
        if (box.rank == position && (box.pin == canvas::Pin::Left) == (side == edits::Side::Inputs))
            return rectInView(m_parts->stage, box.rect);
    }
    return {};
}

QPoint GraphView::outputPoint(ValueId value) const
{
    return connectorInView(m_parts->stage,
                           [&](const canvas::Connector& each) { return each.value && each.value->id() == value; });
}

QPoint GraphView::inputPoint(InputPort port) const
{
    return connectorInView(m_parts->stage, [&](const canvas::Connector& each) { return endsAt(each.use, port); });
}

QPoint GraphView::adderPoint(BlockId block, edits::Side side) const
{
    using Kind = canvas::Connector::Kind;
    const Kind kind = side == edits::Side::Inputs ? Kind::AddsInput : Kind::AddsOutput;
    return connectorInView(
        m_parts->stage, [&](const canvas::Connector& each) { return each.kind == kind && idOf(*each.block) == block; });
}

QPoint GraphView::wirePoint(InputPort port) const
{
    const canvas::Stage& stage = m_parts->stage;
    if (!stage.scene())
        return {};
    const std::vector<canvas::Wire>& wires = stage.scene()->diagram().wires;
    const auto wire = std::ranges::find_if(wires, [&](const canvas::Wire& each) { return endsAt(each.use, port); });
    // The last stretch is the one that it shares with no other.
    return wire == wires.end()
               ? QPoint()
               : stage.camera.transform().map((wire->route.back() + wire->route.end()[-2]) / 2).toPoint();
}

} // namespace backstep
