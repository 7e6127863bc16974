#include "ui/canvas/edit/Gesture.h"

#include "core/base/Error.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {

QRectF nodeRectAround(const QPointF& middle)
{
    QRectF rect(0, 0, metrics::NarrowestNode, metrics::NodeHeight);
    rect.moveCenter(middle);
    return rect;
}

Destination destinationAt(const DiagramScene& scene, const QPointF& point, bool takesWires)
{
    constexpr double wireReach = 6;
    const Diagram& diagram = scene.diagram();
    const Container container = containerAt(diagram, point);
    QRectF rect = nodeRectAround(point);
    // Clear of the frame's header.
    if (container.frame->kind != Box::Kind::Root)
        rect.moveTop(std::max(rect.top(), std::min(container.section->origin.y(), container.section->rect.top() + 24)));
    const Section* section = diagram.sectionOf(*container.block);
    // A new node belongs to no module, and so could not stay in a group.
    Destination destination{idOf(*container.block), positionIn(*section, rect.topLeft()), section == container.section};
    const Wire* wire = takesWires && !hitAt(scene, point).box ? wireAt(scene, point, wireReach) : nullptr;
    if (wire && wire->use.user) {
        destination.target = portOf(wire->use);
        destination.isOnWire = true;
        destination.keepsPosition &= wire->use.user->block() == container.block && hasRoomOn(diagram, *wire, rect, -1);
    }
    return destination;
}

bool hasRoomOn(const Diagram& diagram, const Wire& wire, const QRectF& rect, int ignored)
{
    const QRectF needed = rect + BoxClearance;
    const auto isInTheWay = [&](const Box& box) {
        return box.parent == wire.parent && indexOf(diagram, box) != ignored && box.rect.intersects(needed);
    };
    return wire.route.front().x() <= needed.left() && needed.right() <= wire.route.back().x() &&
           std::ranges::none_of(diagram.boxes, isInTheWay);
}

HandPosition positionIn(const Section& section, const QPointF& corner)
{
    return {std::round(corner.x() - section.origin.x()), std::round(corner.y() - section.origin.y())};
}

InputPort portOf(const Use& use)
{
    return {use.user->id(), use.position};
}

QString refusalOf(const Edit& edit, const Subject& subject)
{
    try {
        applyEdit({.graph = subject.graph}, edit);
    } catch (const Error& error) {
        return literalText(error.what());
    }
    return {};
}

void keepUnfoldedAt(Stage& stage, const Connector& connector)
{
    const Box& box = stage.scene()->diagram().boxes[connector.box];
    Unfolded& unfolded = stage.request.unfolded;
    if (box.node)
        unfolded.nodes.insert(box.node->id());
    const Node* frame = box.kind == Box::Kind::Carried ? stage.scene()->diagram().boxes[box.parent].node : nullptr;
    if (frame && frame->op() == op::While && box.rank < std::ssize(frame->inputs()))
        unfolded.values.insert(frame->blocks()[1]->inputs()[box.rank]->id());
}

} // namespace backstep::canvas
