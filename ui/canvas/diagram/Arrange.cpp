#include "ui/canvas/diagram/Arrange.h"

#include "ui/canvas/diagram/Connectors.h"
#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Labels.h"
#include "ui/canvas/diagram/Measure.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

/// Works from the innermost frames outwards, in coordinates relative to each, and then makes them absolute.
class DiagramArranger {
public:
    DiagramArranger(Diagram& diagram, const Viewpoint& viewpoint, LayoutMemory* memory)
        : m_diagram(diagram),
          m_boxes(diagram.boxes),
          m_wires(diagram.wires),
          m_viewpoint(viewpoint),
          m_memory(memory),
          m_localIndex(m_boxes.size())
    {
    }

    void run()
    {
        for (int index = static_cast<int>(m_boxes.size()) - 1; index >= 0; --index) {
            if (m_boxes[index].sections.empty())
                measure(m_boxes[index]);
            else
                arrangeFrame(index);
        }
        // This keeps the scene's coordinates fixed when the picture grows to the left.
        m_boxes[0].rect.moveTo(-m_boxes[0].overhang);
        makeAbsolute();
        placeSockets();
        placeConnectors(m_diagram);
    }

private:
    std::vector<Placement> placeSections(int index)
    {
        Box& frame = m_boxes[index];
        double width = headerSize(frame).width();
        std::vector<SectionLayout> layouts;
        for (Section& section : frame.sections) {
            // Ports are made when they are first needed, but the layout wants wires to lead to later boxes.
            std::ranges::stable_sort(section.boxes, {}, [this](int box) {
                return static_cast<int>(m_boxes[box].pin == Pin::Right) -
                       static_cast<int>(m_boxes[box].pin == Pin::Left);
            });
            SectionMemory* memory = m_memory ? &(*m_memory)[{frame.key, section.block}] : nullptr;
            width = std::max(
                width, layouts.emplace_back(m_diagram, index, section, m_viewpoint, memory, m_localIndex).width());
            section.isHandBuilt = memory && memory->isHandBuilt;
        }
        std::vector<Placement> placements;
        for (SectionLayout& layout : layouts)
            placements.push_back(layout.place(width));
        return placements;
    }

    static double roomBelow(const Box& frame, const Section& section)
    {
        const bool hasAdders =
            section.contents && std::ranges::count(frame.connectors, section.contents, &Connector::block) > 0;
        if (frame.kind == Box::Kind::Root)
            return hasAdders ? metrics::PortHeight + metrics::FramePadding : 0;
        return metrics::FramePadding + (hasAdders ? metrics::AdderRowHeight : 0);
    }

    void arrangeFrame(int index)
    {
        Box& frame = m_boxes[index];
        frame.inset = frame.node ? metrics::FrameInset : 0;
        const std::vector<Placement> placements = placeSections(index);
        double left = 0;
        double right = 0;
        for (const Placement& placement : placements) {
            left = std::min(left, placement.bounds.left());
            right = std::max(right, placement.bounds.right());
        }
        const double width = std::max(right - left, headerSize(frame).width());
        const double padding = frame.kind == Box::Kind::Root ? 0 : metrics::FramePadding / 3;
        double y = headerSize(frame).height();
        for (std::size_t at = 0; at < placements.size(); ++at) {
            Section& section = frame.sections[at];
            const QRectF& bounds = placements[at].bounds;
            const double above = padding + (section.label.isEmpty() ? 0 : metrics::SectionLabelHeight);
            section.rect = {0, y, width, above + bounds.height() + roomBelow(frame, section)};
            section.origin = {-left, y + above - bounds.top()};
            place(section, placements[at]);
            y = section.rect.bottom();
        }
        frame.overhang = {-left, -placements[0].bounds.top()};
        frame.rect = {0, 0, width, y};
    }

    /// The ports go on the edges of the frame, which another section may have made wider.
    void place(const Section& section, const Placement& placement)
    {
        for (std::size_t at = 0; at < section.boxes.size(); ++at) {
            Box& box = m_boxes[section.boxes[at]];
            const QRectF& placed = placement.boxes[at];
            if (box.kind != Box::Kind::Passage)
                box.rect.setWidth(placed.width());
            box.rect.moveTo(placed.topLeft() + section.origin);
            if (box.isPort() && box.kind != Box::Kind::Terminal)
                box.rect.moveLeft(box.pin == Pin::Left ? 0 : section.rect.width() - box.rect.width());
        }
        for (std::size_t at = 0; at < section.wires.size(); ++at) {
            Wire& wire = m_wires[section.wires[at]];
            for (const QPointF& point : placement.routes[at])
                wire.route.push_back(point + section.origin);
            if (const Box& from = m_boxes[wire.from.box]; from.parent == wire.parent && from.isPort())
                wire.route.front().setX(from.rect.right());
            if (const Box& to = m_boxes[wire.to.box]; to.parent == wire.parent && to.isPort())
                wire.route.back().setX(to.rect.left());
        }
    }

    void makeAbsolute()
    {
        for (Box& box : m_boxes) {
            if (box.parent >= 0)
                box.rect.translate(m_boxes[box.parent].rect.topLeft());
            for (Section& section : box.sections) {
                section.rect.translate(box.rect.topLeft());
                section.origin += box.rect.topLeft();
            }
        }
        for (Wire& wire : m_wires) {
            for (QPointF& point : wire.route)
                point += m_boxes[wire.parent].rect.topLeft();
        }
    }

    void placeSockets()
    {
        const auto add = [](Box& box, const QPointF& socket) {
            if (!box.isPort() && std::ranges::find(box.sockets, socket) == box.sockets.end())
                box.sockets.push_back(socket);
        };
        for (Wire& wire : m_wires) {
            if (wire.isVertical())
                continue;
            Box& to = m_boxes[wire.to.box];
            wire.route.back().rx() += to.inset;
            add(m_boxes[wire.from.box], wire.route.front());
            add(to, wire.route.back());
            if (to.kind == Box::Kind::Passage && to.pin == Pin::Left)
                add(m_boxes[to.parent], wire.route.back() + QPointF(m_boxes[to.parent].inset, 0));
        }
    }

    Diagram& m_diagram;
    std::vector<Box>& m_boxes;
    std::vector<Wire>& m_wires;
    const Viewpoint& m_viewpoint;
    LayoutMemory* m_memory;
    /// By box: its index in its section.
    std::vector<int> m_localIndex;
};

} // namespace

Diagram arranged(Diagram diagram, Stacking stacking)
{
    const Viewpoint viewpoint{.stacking = stacking};
    DiagramArranger(diagram, viewpoint, nullptr).run();
    return diagram;
}

Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint, LayoutMemory& memory)
{
    Diagram diagram = buildDiagram(subject, viewpoint);
    DiagramArranger(diagram, viewpoint, &memory).run();
    placeLabels(diagram);
    return diagram;
}

Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint)
{
    LayoutMemory memory;
    return layOutDiagram(subject, viewpoint, memory);
}

} // namespace backstep::canvas
