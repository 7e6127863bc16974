#include "ui/canvas/scene/WireItem.h"

#include "ui/canvas/scene/Painting.h"
#include "ui/theme/Theme.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

constexpr double IdleWidth = 1.3;

/// From 0 at a norm of 1e-6 to 1 at 1e6, and steepest around 1, where most norms are.
double strengthOf(double norm)
{
    return std::clamp(0.5 + std::asinh(std::log10(norm) / 2) / (2 * std::asinh(3.0)), 0.0, 1.0);
}

} // namespace

WireItem::WireItem(const Wire& wire, const Marks& marks) : m_wire(wire), m_marks(marks), m_path(wire.route.front())
{
    for (const QPointF& point : wire.route) {
        const QPointF last = m_path.currentPosition();
        const double middle = (last.x() + point.x()) / 2;
        if (last.y() == point.y() || wire.isVertical())
            m_path.lineTo(point);
        else
            m_path.cubicTo({middle, last.y()}, {middle, point.y()}, point);
    }
    m_bounds = m_path.controlPointRect().adjusted(-8, -8, 8, 8) | wire.labelRoom;
}

QPainterPath WireItem::shape() const
{
    QPainterPathStroker stroker;
    stroker.setWidth(9);
    return stroker.createStroke(m_path);
}

QPen WireItem::penFor(const std::optional<Reading>& reading) const
{
    const Colors& colors = Theme::colors();
    QPen pen(m_marks.snapshot && !reading ? mixColors(colors.wire, colors.canvas, 0.35) : colors.wire, IdleWidth);
    pen.setCapStyle(Qt::FlatCap);
    if (!reading || !reading->norm)
        return pen;
    if (!reading->isFinite()) {
        pen.setColor(colors.nonFinite);
        pen.setWidthF(reading->isGradient == (m_marks.pass() == Pass::Backward) ? 2.6 : IdleWidth);
    } else if (reading->isGradient == (m_marks.pass() == Pass::Backward)) {
        const double strength = *reading->norm > 0 ? strengthOf(*reading->norm) : 0;
        pen.setColor(mixColors(colors.wire, readingColor(*reading), 0.25 + 1.4 * strength));
        pen.setWidthF(0.8 + 4 * strength * strength + strength / 2);
        if (*reading->norm == 0)
            pen.setDashPattern({4, 4});
    }
    return pen;
}

void WireItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/)
{
    const std::optional<Reading> reading = m_marks.reading(*m_wire.value);
    const QPen pen = penFor(reading);
    painter->setBrush(Qt::NoBrush);
    if (m_wire.value->id() == m_marks.selectedValue) {
        painter->setPen(QPen(mixColors(Theme::colors().canvas, Theme::colors().text, 0.3), pen.widthF() + 5,
                             Qt::SolidLine, Qt::FlatCap));
        painter->drawPath(m_path);
    }
    painter->setPen(pen);
    if (m_wire.isVertical()) {
        const QPointF tip = m_wire.route.back();
        painter->drawLine(m_wire.route.front(), tip - QPointF(0, 4));
        painter->setPen(Qt::NoPen);
        painter->setBrush(pen.color());
        painter->drawPolygon(QPolygonF(QList<QPointF>{{-4, -6}, {4, -6}, {0, 0}}).translated(tip));
        return;
    }
    painter->drawPath(m_path);
    paintLabel(*painter, reading);
}

void WireItem::paintLabel(QPainter& painter, const std::optional<Reading>& reading) const
{
    if (m_wire.labelRoom.isEmpty() || zoomOf(painter) < SmallestTextZoom)
        return;
    const QRectF room = m_wire.labelRoom.adjusted(5, 0, -5, 0);
    const ValueStatus* status = m_marks.statusOf(*m_wire.value);
    // The least important first: those go when there is no room.
    QStringList parts{m_wire.name, status ? literalText(status->type.toString()) : m_wire.type,
                      reading ? reading->text : QString()};
    parts.removeAll(QString());
    parts.removeDuplicates();
    while (!parts.isEmpty() && metrics::textWidth(parts.join("  "), metrics::Face::Small) > room.width())
        parts.removeFirst();
    const bool isBad = reading && !reading->isFinite();
    drawLabel(painter, room, parts.join("  "), metrics::Face::Small,
              isBad ? Theme::colors().nonFinite : Theme::colors().mutedText, Qt::AlignHCenter);
}

} // namespace backstep::canvas
