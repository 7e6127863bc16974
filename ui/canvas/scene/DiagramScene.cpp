#include "ui/canvas/scene/DiagramScene.h"

#include "ui/canvas/scene/BoxItem.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/canvas/scene/WireItem.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"

namespace backstep::canvas {
namespace {

constexpr double OverviewZoom = 0.25;
constexpr int FewestBoxesForOverview = 300;
constexpr double WidestFailure = 320;
constexpr double FailureDrop = 10;
constexpr QMarginsF FailurePadding(10, 7, 10, 7);
constexpr int FailureFlags = Qt::AlignLeft | Qt::TextWordWrap;

} // namespace

DiagramScene::DiagramScene(std::shared_ptr<const Subject> subject, Diagram diagram, const Annotations& annotations)
    : m_subject(std::move(subject)), m_diagram(std::move(diagram)), m_marks(*m_subject, m_diagram, annotations)
{
    setSceneRect(pictureRect());
    for (int index = 1; index < std::ssize(m_diagram.boxes); ++index) {
        const Box& box = m_diagram.boxes[index];
        if (box.kind == Box::Kind::Passage)
            continue;
        addItem(new BoxItem(m_diagram, index, m_marks));
        (box.kind == Box::Kind::Frame ? m_frameRects : m_nodeRects).append(box.rect);
    }
    std::map<std::pair<int, int>, std::vector<const Wire*>> wiresByPort;
    for (const Wire& wire : m_diagram.wires) {
        wiresByPort[{wire.from.box, wire.from.port}].push_back(&wire);
        for (std::size_t at = 1; at < wire.route.size(); ++at) {
            if (!wire.isVertical() && wire.route[at - 1] != wire.route[at])
                m_wireLines.append({wire.route[at - 1], wire.route[at]});
        }
    }
    for (auto& [port, wires] : wiresByPort)
        addItem(new WireItem(std::move(wires), m_marks));
}

DiagramScene::~DiagramScene()
{
    // The items go before what they point into.
    clear();
}

QRectF DiagramScene::pictureRect() const
{
    return m_diagram.rect() + QMarginsF(1, 1, 1, 1) * metrics::Margin;
}

void DiagramScene::annotate(const Annotations& annotations)
{
    m_marks = Marks(*m_subject, m_diagram, annotations);
    update();
}

void DiagramScene::adaptToZoom(double zoom)
{
    const bool isOverview = zoom < OverviewZoom && m_nodeRects.size() >= FewestBoxesForOverview;
    if (std::exchange(m_isOverview, isOverview) == isOverview)
        return;
    for (QGraphicsItem* item : items())
        item->setVisible(!isOverview);
}

void DiagramScene::paintOverview(QPainter& painter, bool withWires) const
{
    const Colors& colors = Theme::colors();
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(withAlpha(colors.control, 0.7), 0));
    painter.drawRects(m_frameRects);
    painter.setPen(QPen(colors.strongBorder, 0));
    if (withWires)
        painter.drawLines(m_wireLines);
    painter.setPen(QPen(colors.faintText, 0));
    painter.setBrush(colors.faintText);
    painter.drawRects(m_nodeRects);

    const auto highlight = [&](int box, const QColor& color) {
        QPen pen(color, 3);
        pen.setCosmetic(true);
        painter.setPen(pen);
        painter.setBrush(color);
        if (box >= 0)
            painter.drawRect(handleOf(m_diagram.boxes[box]));
    };
    for (const auto& [box, title] : m_marks.findings)
        highlight(box, colors.nonFinite);
    highlight(m_marks.selected, colors.text);
    highlight(m_marks.current, passColor(m_marks.pass()));
    painter.restore();
}

DiagramScene::Hit DiagramScene::hit(const QPointF& point) const
{
    for (QGraphicsItem* item : items(point)) {
        if (const auto* box = qgraphicsitem_cast<BoxItem*>(item))
            return {.box = &m_diagram.boxes[box->index()]};
        if (const auto* wire = qgraphicsitem_cast<WireItem*>(item))
            return {.wire = &wire->wire()};
    }
    return {};
}

QString DiagramScene::failureText() const
{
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

QRectF DiagramScene::failureRect() const
{
    if (m_marks.failed < 0)
        return {};
    const QRectF anchor = handleOf(m_diagram.boxes[m_marks.failed]);
    const QFontMetricsF measure(metrics::font(metrics::Face::Port));
    QRectF rect = measure.boundingRect({0, 0, WidestFailure, 0}, FailureFlags, failureText()) + FailurePadding;
    // Clear of the operands, which come from the left.
    rect.moveTopLeft(anchor.bottomLeft() + QPointF(4, FailureDrop));
    return rect;
}

void DiagramScene::drawBackground(QPainter* painter, const QRectF& rect)
{
    painter->fillRect(rect, Theme::colors().canvas);
    if (m_isOverview)
        paintOverview(*painter, true);
}

void DiagramScene::drawForeground(QPainter* painter, const QRectF& /*rect*/)
{
    const QRectF callout = failureRect();
    if (callout.isEmpty())
        return;
    const Colors& colors = Theme::colors();
    painter->setPen(QPen(colors.nonFinite, 1.2));
    painter->setBrush(mixColors(colors.panel, colors.nonFinite, 0.1));
    painter->drawLine(QLineF(0, -FailureDrop, 0, 0).translated(callout.topLeft() + QPointF(16, 0)));
    painter->drawRoundedRect(callout, 6, 6);
    painter->setPen(colors.text);
    painter->setFont(metrics::font(metrics::Face::Port));
    painter->drawText((callout - FailurePadding).adjusted(0, 0, 1, 1), FailureFlags, failureText());
}

} // namespace backstep::canvas
