#include "ui/canvas/scene/DiagramScene.h"

#include "core/ir/Ports.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/canvas/scene/WirePainter.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

constexpr double OverviewZoom = 0.25;
constexpr std::size_t FewestBoxesForOverview = 300;
/// How far badges, glows and arrowheads stick out.
constexpr QMarginsF Fringe(10, 10, 10, 10);
constexpr double WidestCallout = 320;
constexpr double CalloutDrop = 10;
constexpr QMarginsF CalloutPadding(10, 7, 10, 7);
constexpr int CalloutFlags = Qt::AlignLeft | Qt::TextWordWrap;

/// As QRectF::intersects, which is too slow to ask of every box and wire in every frame.
bool overlaps(const QRectF& one, const QRectF& other)
{
    return one.left() < other.right() && other.left() < one.right() && one.top() < other.bottom() &&
           other.top() < one.bottom();
}

void paintEmptyGraphHint(QPainter& painter, const QRectF& area)
{
    const Colors& colors = Theme::colors();
    QRectF line(area.left(), area.center().y() - 70, area.width(), 30);
    painter.setFont(Theme::font(18, QFont::DemiBold));
    painter.setPen(colors.text);
    painter.drawText(line, Qt::AlignCenter, "Point anywhere and type");
    line.translate(0, 10);
    for (const char* text :
         {"“input x”, an operator such as “tanh”, a number, “while” or “if”.",
          "Drag from one node’s dot to another’s to wire them,", "and to “+ output” for what the model returns."}) {
        line.translate(0, 22);
        drawLabel(painter, line, text, metrics::Face::Port, colors.mutedText, Qt::AlignHCenter);
    }
}

} // namespace

DiagramScene::DiagramScene(std::shared_ptr<const Subject> subject, Diagram diagram, const Annotations& annotations)
    : m_subject(std::move(subject)), m_diagram(std::move(diagram)), m_marks(*m_subject, m_diagram, annotations)
{
    std::map<std::pair<int, int>, std::size_t> bundleOfPort;
    for (const Wire& wire : m_diagram.wires) {
        const auto [bundle, isNew] = bundleOfPort.try_emplace({wire.from.box, wire.from.port}, m_bundles.size());
        (isNew ? m_bundles.emplace_back() : m_bundles[bundle->second]).push_back(&wire);
        QRectF bounds = wire.labelRoom;
        for (const QPointF& point : wire.route)
            bounds |= QRectF(point, point) + Fringe;
        m_wireBounds.push_back(bounds);
    }
}

QRectF DiagramScene::pictureRect() const
{
    return m_diagram.rect() + QMarginsF(1, 1, 1, 1) * metrics::Margin;
}

bool DiagramScene::reaches(const Wire& wire, const QRectF& area) const
{
    if (!overlaps(m_wireBounds[&wire - m_diagram.wires.data()], area))
        return false;
    for (std::size_t at = 1; at < wire.route.size(); ++at) {
        if ((QRectF(wire.route[at - 1], wire.route[at]).normalized() + Fringe).intersects(area))
            return true;
    }
    return wire.labelRoom.intersects(area);
}

void DiagramScene::annotate(const Annotations& annotations)
{
    m_marks = Marks(*m_subject, m_diagram, annotations);
}

bool DiagramScene::lift(std::set<int> boxes, const Use& wire)
{
    const bool isChange = m_liftedBoxes != boxes || m_liftedWire != wire;
    m_liftedBoxes = std::move(boxes);
    m_liftedWire = wire;
    return isChange;
}

bool DiagramScene::isLifted(const Wire& wire) const
{
    return m_liftedBoxes.contains(wire.from.box) || m_liftedBoxes.contains(wire.to.box) ||
           (wire.use.user && wire.use == m_liftedWire);
}

void DiagramScene::paint(QPainter& painter, const QRectF& area, double zoom) const
{
    painter.fillRect(area, Theme::colors().canvas);
    if (zoom < OverviewZoom && m_diagram.boxes.size() >= FewestBoxesForOverview) {
        paintOverview(painter, area, true);
        return;
    }
    std::vector<int> shown;
    const QRectF reach = area + Fringe;
    for (int index = 1; index < std::ssize(m_diagram.boxes); ++index) {
        const Box& box = m_diagram.boxes[index];
        if (box.kind != Box::Kind::Passage && overlaps(box.rect, reach) && !m_liftedBoxes.contains(index))
            shown.push_back(index);
    }
    // Frames lie under the wires, and those under the nodes.
    for (const bool frames : {true, false}) {
        for (const int index : shown) {
            if ((m_diagram.boxes[index].kind == Box::Kind::Frame) == frames)
                BoxPainter(m_diagram, index, m_marks).paint(painter);
        }
        if (frames)
            paintWires(painter, area);
    }
    paintPlaceholders(painter, m_diagram.boxes[0]);
    for (const int index : shown)
        paintPlaceholders(painter, m_diagram.boxes[index]);
    paintCallout(painter);
}

void DiagramScene::paintWires(QPainter& painter, const QRectF& area) const
{
    std::vector<const Wire*> shown;
    for (const std::vector<const Wire*>& bundle : m_bundles) {
        shown.clear();
        for (const Wire* wire : bundle) {
            if (overlaps(m_wireBounds[wire - m_diagram.wires.data()], area) && reaches(*wire, area) && !isLifted(*wire))
                shown.push_back(wire);
        }
        if (!shown.empty())
            WirePainter(bundle, m_marks).paint(painter, shown);
    }
}

/// Draws what is waiting for a wire or a node. Other connectors are drawn only under the pointer.
void DiagramScene::paintPlaceholders(QPainter& painter, const Box& box) const
{
    const Colors& colors = Theme::colors();
    for (const Connector& connector : box.connectors) {
        if (connector.kind == Connector::Kind::Unwired)
            drawConnector(painter, connector, colors.warning);
        else if (connector.isAdder())
            drawConnector(painter, connector, mixColors(colors.canvas, box.node ? colors.control : colors.data, 0.7));
        else if (connector.kind == Connector::Kind::Output && connector.value->uses().empty())
            drawConnector(painter, connector, colors.wire);
    }
    for (const Section& section : box.sections) {
        if (!section.isBlank)
            continue;
        if (box.kind == Box::Kind::Root && section.boxes.empty())
            paintEmptyGraphHint(painter, section.rect);
        if (box.kind == Box::Kind::Root)
            continue;
        const QRectF line(section.rect.left(), section.rect.bottom() - 30, section.rect.width(), 24);
        drawLabel(painter, line,
                  isPredicate(*section.contents) ? "Type a test here, and wire it to “go on”"
                                                 : "Type here to add a node, or drop a wire",
                  metrics::Face::Small, colors.faintText, Qt::AlignHCenter);
    }
}

void DiagramScene::paintOverview(QPainter& painter, const QRectF& area, bool withWires) const
{
    const Colors& colors = Theme::colors();
    QList<QRectF> frames;
    QList<QRectF> nodes;
    for (const Box& box : m_diagram.boxes) {
        if (box.kind != Box::Kind::Root && box.kind != Box::Kind::Passage && overlaps(box.rect, area + Fringe))
            (box.kind == Box::Kind::Frame ? frames : nodes).append(box.rect);
    }
    QList<QLineF> lines;
    const double pixel = 1 / zoomOf(painter);
    for (std::size_t index = 0; withWires && index < m_wireBounds.size(); ++index) {
        const std::vector<QPointF>& route = m_diagram.wires[index].route;
        for (std::size_t at = 1; at < route.size() && overlaps(m_wireBounds[index], area); ++at) {
            if ((route[at] - route[at - 1]).manhattanLength() >= pixel)
                lines.append({route[at - 1], route[at]});
        }
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(withAlpha(colors.control, 0.7), 0));
    painter.drawRects(frames);
    painter.setPen(QPen(colors.strongBorder, 0));
    painter.drawLines(lines);
    // Nodes are filled in device pixels, at least one each, which is many times quicker than outlining them.
    const QTransform transform = painter.worldTransform();
    painter.resetTransform();
    const auto fill = [&](const QRectF& rect, int leastSize, const QColor& color) {
        const QRect mapped = transform.mapRect(rect).toRect();
        painter.fillRect(QRect(mapped.topLeft(), mapped.size().expandedTo({leastSize, leastSize})), color);
    };
    for (const QRectF& node : nodes)
        fill(node, 1, colors.faintText);
    const auto highlight = [&](int box, const QColor& color) {
        if (box >= 0)
            fill(handleOf(m_diagram.boxes[box]), 4, color);
    };
    for (const int box : m_marks.selection)
        highlight(box, colors.text);
    for (const auto& [box, title] : m_marks.findings)
        highlight(box, colors.nonFinite);
    highlight(m_marks.current, passColor(m_marks.pass()));
    painter.restore();
}

QString DiagramScene::calloutText() const
{
    if (m_marks.failed < 0) {
        const Box* box = m_marks.selection.size() == 1 ? &m_diagram.boxes[m_marks.selected] : nullptr;
        return box && !box->isUnwired() && m_liftedBoxes.empty() ? box->problem : QString();
    }
    constexpr int mostOperands = 5;
    QStringList lines{literalText(m_marks.snapshot->stop.message)};
    for (const Value* input : m_marks.failedNode->inputs()) {
        const ValueStatus* status = m_marks.statusOf(*input);
        if (status && lines.size() <= mostOperands) {
            const QString element = status->scalar ? " = " + formatNumber(*status->scalar, 7) : QString();
            lines += m_subject->names.value(*input) + ": " + literalText(status->type.toString()) + element;
        }
    }
    return lines.join(u'\n');
}

QRectF DiagramScene::calloutRect() const
{
    const QString text = calloutText();
    if (text.isEmpty())
        return {};
    const QRectF anchor = handleOf(m_diagram.boxes[m_marks.failed >= 0 ? m_marks.failed : m_marks.selected]);
    const QFontMetricsF measure(metrics::font(metrics::Face::Port));
    QRectF rect = measure.boundingRect({0, 0, WidestCallout, 0}, CalloutFlags, text) + CalloutPadding;
    // Clear of the operands, which come from the left.
    rect.moveTopLeft(anchor.bottomLeft() + QPointF(4, CalloutDrop));
    return rect;
}

void DiagramScene::paintCallout(QPainter& painter) const
{
    const QRectF callout = calloutRect();
    if (callout.isEmpty())
        return;
    const Colors& colors = Theme::colors();
    const QColor color = m_marks.failed >= 0 ? colors.nonFinite : colors.warning;
    painter.setPen(QPen(color, 1.2));
    painter.setBrush(mixColors(colors.panel, color, 0.1));
    painter.drawLine(QLineF(0, -CalloutDrop, 0, 0).translated(callout.topLeft() + QPointF(16, 0)));
    painter.drawRoundedRect(callout, 6, 6);
    painter.setPen(colors.text);
    painter.setFont(metrics::font(metrics::Face::Port));
    painter.drawText((callout - CalloutPadding).adjusted(0, 0, 1, 1), CalloutFlags, calloutText());
}

} // namespace backstep::canvas
