#include "ui/canvas/diagram/Labels.h"

#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

constexpr double ShortestLabel = 44;
/// A shorter wire need not repeat the name on its port.
constexpr double FarFromPort = 260;
/// Avoiding other wires takes quadratic time, so labels in larger sections do not.
constexpr std::size_t MostWiresAvoided = 300;

/// The widest part of `room` that none of the section's wires runs through.
QRectF widestFreePart(const QRectF& room, const Diagram& diagram, const Section& section)
{
    std::vector<std::pair<double, double>> blocked{{room.right(), room.right()}};
    for (std::size_t index = 0; section.wires.size() <= MostWiresAvoided && index < section.wires.size(); ++index) {
        const std::vector<QPointF>& route = diagram.wires[section.wires[index]].route;
        for (std::size_t at = 1; at < route.size(); ++at) {
            const QRectF stretch = QRectF(route[at - 1], route[at]).normalized().adjusted(-1, -1, 1, 1);
            if (stretch.intersects(room))
                blocked.emplace_back(stretch.left(), stretch.right());
        }
    }
    // A wire that was led around a box passes nearer to it than a label is high.
    for (std::size_t index = 0; section.wires.size() <= MostWiresAvoided && index < section.boxes.size(); ++index) {
        if (const QRectF& box = diagram.boxes[section.boxes[index]].rect; box.intersects(room))
            blocked.emplace_back(box.left(), box.right());
    }
    std::ranges::sort(blocked);
    QRectF widest;
    double start = room.left();
    for (const auto& [left, right] : blocked) {
        if (left - start > std::max(widest.width(), ShortestLabel))
            widest = {start, room.top(), left - start, room.height()};
        start = std::max(start, right);
    }
    return widest;
}

QRectF bestRoom(const Wire& wire, const Diagram& diagram, const Section& section)
{
    // A wire through a frame's edge starts outside the border.
    const Box& frame = diagram.boxes[wire.parent];
    QRectF best;
    for (std::size_t at = 1; at < wire.route.size(); ++at) {
        const double left = std::max(wire.route[at - 1].x(), frame.rect.left() + frame.inset);
        const QRectF above(left, wire.route[at].y() - metrics::LineHeight - 2, wire.route[at].x() - left,
                           metrics::LineHeight);
        if (above.width() <= std::max(best.width(), ShortestLabel))
            continue;
        if (const QRectF room = widestFreePart(above, diagram, section); room.width() > best.width())
            best = room;
    }
    return best;
}

void label(Wire& wire, const QRectF& room, const Diagram& diagram)
{
    wire.labelRoom = room;
    if (room.width() < FarFromPort &&
        (diagram.boxes[wire.from.box].isNamedPort() || diagram.boxes[wire.to.box].isNamedPort()))
        wire.name.clear();
}

} // namespace

void placeLabels(Diagram& diagram)
{
    for (const Box& frame : diagram.boxes) {
        for (const Section& section : frame.sections) {
            std::map<std::pair<int, int>, std::pair<int, QRectF>> widestByPort;
            for (const int index : section.wires) {
                const Wire& wire = diagram.wires[index];
                auto& widest = widestByPort[{wire.from.box, wire.from.port}];
                if (const QRectF room = bestRoom(wire, diagram, section); room.width() >= widest.second.width())
                    widest = {index, room};
            }
            for (const auto& [port, widest] : widestByPort)
                label(diagram.wires[widest.first], widest.second, diagram);
        }
    }
}

} // namespace backstep::canvas
