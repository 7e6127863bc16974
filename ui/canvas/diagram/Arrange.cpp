#include "ui/canvas/diagram/Arrange.h"

#include "ui/canvas/diagram/DiagramBuilder.h"
#include "ui/canvas/diagram/Labels.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

using metrics::Face;
using metrics::textWidth;

/// Fits "∇ 1.23e−5", so that a run changes no size.
constexpr double NarrowestNode = 78;
constexpr double WidestOneLineNode = 108;
constexpr double WidestNode = 150;
constexpr double WidestPort = 110;
constexpr double WidestCondition = 560;
/// Fits "backward · trip 13 · 20 trips".
constexpr double LoopStatusWidth = 200;
constexpr double PortSpacing = 9;

void measureNode(Box& box)
{
    const double padding = metrics::TextLeft + metrics::TextRight;
    const double title = textWidth(box.title, Face::Title) + (box.canToggle() ? metrics::ArrowWidth : 0) + padding;
    const double detail = textWidth(box.detail, Face::Small);
    const double oneLine = title + (box.detail.isEmpty() ? 0 : metrics::WordGap + detail);
    box.hasDetailLine = !box.detail.isEmpty() && oneLine > WidestOneLineNode;
    const double width = std::max({box.hasDetailLine ? std::max(title, detail + padding) : oneLine, NarrowestNode,
                                   std::min(textWidth(box.type, Face::Small) + padding, WidestOneLineNode + 10)});
    const double ports = std::max<double>(box.inputCount, static_cast<double>(box.results.size()));
    const double height = metrics::NodeHeight + (box.hasDetailLine ? metrics::LineHeight : 0);
    box.rect = {0, 0, std::ceil(std::min(width, WidestNode)), std::max(height, PortSpacing * (ports + 1))};
}

void measurePort(Box& box)
{
    const double caption = box.detail.isEmpty() ? 0 : textWidth(box.detail, Face::Small) + metrics::FrameInset + 5;
    const double width = std::clamp(std::max(textWidth(box.title, Face::Port) + 18, caption), 32.0, WidestPort);
    box.rect = QRectF(0, 0, std::ceil(width), metrics::PortHeight + (box.detail.isEmpty() ? 0 : metrics::LineHeight));
}

/// From the top of the box.
int portHeight(const Box& box, int port, bool isInput)
{
    if (box.kind == Box::Kind::Passage)
        return 0;
    if (box.isPort())
        return metrics::PortHeight / 2;
    if (box.kind == Box::Kind::Frame && box.condition.isEmpty())
        return metrics::HeaderHeight / 2;
    if (box.kind == Box::Kind::Frame)
        return metrics::HeaderHeight + metrics::ConditionPadding + metrics::ConditionLineHeight / 2;
    const double count = isInput ? box.inputCount : static_cast<double>(box.results.size());
    return static_cast<int>(box.rect.height() / 2 + (port - (count - 1) / 2) * PortSpacing);
}

/// Works from the innermost frames outwards, in coordinates relative to each, and then makes them absolute.
class DiagramArranger {
public:
    DiagramArranger(Diagram& diagram, Stacking stacking)
        : m_boxes(diagram.boxes), m_wires(diagram.wires), m_stacking(stacking), m_localIndex(m_boxes.size())
    {
    }

    void run()
    {
        for (int index = static_cast<int>(m_boxes.size()) - 1; index >= 0; --index) {
            Box& box = m_boxes[index];
            if (!box.sections.empty())
                arrangeFrame(index);
            else if (!box.isPort())
                measureNode(box);
            else if (box.kind != Box::Kind::Passage)
                measurePort(box);
        }
        makeAbsolute();
        placeSockets();
    }

private:
    /// The box of the section that a wire's end belongs to, and the end's distance from its top.
    std::pair<int, int> locate(const End& end, bool isInput, int frame) const
    {
        const Box& box = m_boxes[end.box];
        const int y = portHeight(box, end.port, isInput);
        if (box.parent == frame)
            return {m_localIndex[end.box], y};
        return {m_localIndex[box.parent], y + static_cast<int>(box.rect.top())};
    }

    BlockLayout layOut(Section& section, int frame)
    {
        // Ports are made when they are first needed, but the layout wants wires to lead to later boxes.
        std::ranges::stable_sort(section.boxes, {}, [this](int box) {
            return static_cast<int>(m_boxes[box].pin == Pin::Right) - static_cast<int>(m_boxes[box].pin == Pin::Left);
        });
        LayoutProblem problem{.stacking = m_stacking};
        for (const int index : section.boxes) {
            const Box& box = m_boxes[index];
            m_localIndex[index] = static_cast<int>(problem.boxes.size());
            // A passage takes room, or the wires behind it would turn on the frame's border.
            problem.boxes.push_back({static_cast<int>(std::max(box.rect.width(), m_boxes[frame].inset)),
                                     std::max(static_cast<int>(box.rect.height()), 1), box.pin,
                                     !box.isPort() && box.sections.empty(), box.canToggle() ? 2 : 1});
        }
        for (const int wire : section.wires) {
            const auto [from, fromY] = locate(m_wires[wire].from, false, frame);
            const auto [to, toY] = locate(m_wires[wire].to, true, frame);
            problem.edges.push_back({from, fromY, to, toY});
        }
        return layOutBlock(problem);
    }

    static double headerWidth(const Box& frame)
    {
        if (frame.kind == Box::Kind::Root)
            return 0;
        double width = std::min(textWidth(frame.title, Face::Title), 2 * WidestNode) + metrics::ArrowWidth;
        if (frame.node && frame.node->op() == op::While)
            width += LoopStatusWidth;
        for (const QString& line : frame.condition)
            width =
                std::max(width, std::min(textWidth(line, Face::Code), WidestCondition) + metrics::VerdictWidth + 16);
        return std::ceil(width + 2 * (metrics::FramePadding + frame.inset));
    }

    static double headerHeight(const Box& frame)
    {
        if (frame.kind == Box::Kind::Root)
            return 0;
        if (frame.condition.isEmpty())
            return frame.isGroup() ? metrics::GroupHeaderHeight : metrics::HeaderHeight;
        return metrics::HeaderHeight + 2 * metrics::ConditionPadding + metrics::FramePadding / 2.0 +
               static_cast<double>(frame.condition.size()) * metrics::ConditionLineHeight;
    }

    void arrangeFrame(int index)
    {
        Box& frame = m_boxes[index];
        frame.inset = frame.node ? metrics::FrameInset : 0;
        double width = headerWidth(frame);
        std::vector<BlockLayout> layouts;
        for (Section& section : frame.sections) {
            layouts.push_back(layOut(section, index));
            width = std::max<double>(width, layouts.back().width);
        }
        const double padding = frame.kind == Box::Kind::Root ? 0 : metrics::FramePadding;
        double y = headerHeight(frame);
        for (std::size_t at = 0; at < layouts.size(); ++at) {
            Section& section = frame.sections[at];
            const double above = section.label.isEmpty() ? padding / 3 : metrics::SectionLabelHeight + padding / 3;
            section.rect = {0, y, width, above + layouts[at].height + padding};
            place(section, layouts[at], y + above);
            y = section.rect.bottom();
        }
        frame.rect = {0, 0, width, y};
    }

    /// Centres a layout in its section, with the ports on the edges.
    void place(const Section& section, const BlockLayout& layout, double top)
    {
        const double slack = section.rect.width() - layout.width;
        const QPointF shift(std::floor(slack / 2), top);
        const auto shiftOf = [&](Pin pin) {
            return pin == Pin::None ? shift : QPointF(pin == Pin::Left ? 0 : slack, top);
        };
        for (std::size_t at = 0; at < section.boxes.size(); ++at) {
            Box& box = m_boxes[section.boxes[at]];
            const auto [corner, width] = layout.boxes[at];
            if (box.kind != Box::Kind::Passage)
                box.rect.setWidth(width);
            const double spare = box.pin == Pin::Right ? width - box.rect.width() : 0;
            box.rect.moveTo(QPointF(corner.x + spare, corner.y) + shiftOf(box.pin));
        }
        for (std::size_t at = 0; at < section.wires.size(); ++at) {
            Wire& wire = m_wires[section.wires[at]];
            for (const BlockLayout::Point& point : layout.routes[at])
                wire.route.push_back(QPointF(point.x, point.y) + shift);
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
            for (Section& section : box.sections)
                section.rect.translate(box.rect.topLeft());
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

    std::vector<Box>& m_boxes;
    std::vector<Wire>& m_wires;
    Stacking m_stacking;
    /// By box: its index in its section.
    std::vector<int> m_localIndex;
};

} // namespace

Diagram arranged(Diagram diagram, Stacking stacking)
{
    DiagramArranger(diagram, stacking).run();
    return diagram;
}

Diagram drawUp(const Subject& subject, const Viewpoint& viewpoint)
{
    Diagram diagram = arranged(buildDiagram(subject, viewpoint), viewpoint.stacking);
    placeLabels(diagram);
    return diagram;
}

} // namespace backstep::canvas
