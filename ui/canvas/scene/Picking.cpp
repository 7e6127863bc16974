#include "ui/canvas/scene/Picking.h"

#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/Painting.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

double distanceTo(const QRectF& rect, const QPointF& point)
{
    return std::hypot(point.x() - std::clamp(point.x(), rect.left(), rect.right()),
                      point.y() - std::clamp(point.y(), rect.top(), rect.bottom()));
}

const Box* boxAt(const Diagram& diagram, const QPointF& point, bool frames)
{
    const auto found = std::find_if(diagram.boxes.rbegin(), diagram.boxes.rend() - 1, [&](const Box& box) {
        if ((box.kind == Box::Kind::Frame) != frames || !box.rect.adjusted(-8, -8, 8, 8).contains(point))
            return false;
        return handleOf(box).contains(point) || conditionPanel(box).contains(point) ||
               (box.node && breakpointSpot(box).contains(point));
    });
    return found == diagram.boxes.rend() - 1 ? nullptr : &*found;
}

Container containerIn(const Diagram& diagram, const Box& frame, const Section& section)
{
    if (section.contents || frame.kind == Box::Kind::Root)
        return {&frame, &section, section.contents};
    return {&frame, &section, containerOf(diagram, indexOf(diagram, frame)).block};
}

} // namespace

const Value* Hit::value() const
{
    if (wire)
        return wire->value;
    return box && !box->results.empty() && box->results[0]->node() ? box->results[0] : nullptr;
}

Hit hitAt(const DiagramScene& scene, const QPointF& point)
{
    if (const Box* node = boxAt(scene.diagram(), point, false))
        return {.box = node};
    if (const Wire* wire = wireAt(scene, point, 4.5))
        return {.wire = wire};
    return {.box = boxAt(scene.diagram(), point, true)};
}

const Wire* wireAt(const DiagramScene& scene, const QPointF& point, double reach)
{
    const QRectF area = QRectF(point, point).adjusted(-reach, -reach, reach, reach);
    const Wire* nearest = nullptr;
    for (const Wire& wire : scene.diagram().wires) {
        for (std::size_t at = 1; at < wire.route.size() && scene.reaches(wire, area); ++at) {
            const double distance = distanceTo(QRectF(wire.route[at - 1], wire.route[at]).normalized(), point);
            if (distance < reach) {
                reach = distance;
                nearest = &wire;
            }
        }
    }
    return nearest;
}

const Connector* connectorAt(const Diagram& diagram, const QPointF& point, double reach,
                             const std::function<bool(const Connector&)>& wanted)
{
    const QMarginsF margins = QMarginsF(1, 1, 1, 1) * reach;
    const Connector* nearest = nullptr;
    for (const Box& box : diagram.boxes) {
        if (!(box.rect + margins).contains(point))
            continue;
        for (const Connector& connector : box.connectors) {
            const double distance = distanceTo(areaOf(connector), point);
            if (distance < reach && (!wanted || wanted(connector))) {
                reach = distance;
                nearest = &connector;
            }
        }
    }
    return nearest;
}

Container containerAt(const Diagram& diagram, const QPointF& point, const std::set<int>& ignored)
{
    for (int index = static_cast<int>(diagram.boxes.size()) - 1; index > 0; --index) {
        const Box& frame = diagram.boxes[index];
        if (!frame.rect.adjusted(frame.inset, 0, -frame.inset, 0).contains(point) || ignored.contains(index))
            continue;
        for (const Section& section : frame.sections) {
            if (point.y() <= section.rect.bottom())
                return containerIn(diagram, frame, section);
        }
    }
    const Box& root = diagram.boxes[0];
    const Box& outermost = root.sections[0].contents ? root : diagram.boxes[1];
    return containerIn(diagram, outermost, outermost.sections.back());
}

Container containerOf(const Diagram& diagram, int box)
{
    return containerIn(diagram, diagram.boxes[diagram.boxes[box].parent], diagram.sectionOf(box));
}

int indexOf(const Diagram& diagram, const Box& box)
{
    return static_cast<int>(&box - diagram.boxes.data());
}

} // namespace backstep::canvas
