#include "ui/canvas/scene/WirePainter.h"

#include "ui/canvas/scene/Painting.h"
#include "ui/theme/Theme.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace backstep::canvas {
namespace {

constexpr double IdleWidth = 1.3;

/// From 0 at a norm of 1e-6 to 1 at 1e6, and steepest around 1, where most norms are.
double strengthOf(double norm)
{
    return std::clamp(0.5 + std::asinh(std::log10(norm) / 2) / (2 * std::asinh(3.0)), 0.0, 1.0);
}

/// Draws routes that share their beginnings, with rounded corners. No part is drawn twice, which would darken its
/// edges.
class Stroke {
public:
    void add(const std::vector<QPointF>& route)
    {
        constexpr double cornerRadius = 10;
        // Makes a cubic curve a quarter of a circle.
        constexpr double handle = 0.45;
        m_at = route.front();
        for (std::size_t at = 1; at + 2 < route.size(); at += 2) {
            const QPointF first = route[at];
            const QPointF second = route[at + 1];
            // Each corner may take half of a level stretch.
            const QPointF before(
                std::clamp((first.x() - route[at - 1].x()) * (at == 1 ? 1 : 0.5), -cornerRadius, cornerRadius), 0);
            const QPointF after(std::clamp((route[at + 2].x() - second.x()) * (at + 3 == route.size() ? 1 : 0.5),
                                           -cornerRadius, cornerRadius),
                                0);
            const QPointF down(0, std::copysign(cornerRadius, second.y() - first.y()));
            lineTo(first - before);
            if (std::abs(second.y() - first.y()) <= 2 * cornerRadius) {
                curveTo(first, second, second + after);
                continue;
            }
            curveTo(first - before * handle, first + down * handle, first + down);
            lineTo(second - down);
            curveTo(second - down * handle, second + after * handle, second + after);
        }
        lineTo(route.back());
    }

    const QPainterPath& path() const { return m_path; }

private:
    void startAt(const QPointF& point)
    {
        if (m_path.elementCount() == 0 || m_path.currentPosition() != point)
            m_path.moveTo(point);
    }

    void lineTo(const QPointF& end)
    {
        QPointF& reached = m_reached.try_emplace({m_at.x(), m_at.y(), end.x() < m_at.x()}, m_at).first->second;
        if ((end - m_at).manhattanLength() > (reached - m_at).manhattanLength()) {
            startAt(std::exchange(reached, end));
            m_path.lineTo(end);
        }
        m_at = end;
    }

    void curveTo(const QPointF& first, const QPointF& second, const QPointF& end)
    {
        if (m_curves.insert({m_at.x(), m_at.y(), end.x(), end.y()}).second) {
            startAt(m_at);
            m_path.cubicTo(first, second, end);
        }
        m_at = end;
    }

    QPainterPath m_path;
    QPointF m_at;
    /// How far a line has been drawn from each starting point. The flag tells leftward lines from the others.
    std::map<std::tuple<double, double, bool>, QPointF> m_reached;
    std::set<std::array<double, 4>> m_curves;
};

/// Qt takes long to clip a path that reaches far beyond the screen.
std::vector<QPointF> cutShort(std::vector<QPointF> route, const QPainter& painter)
{
    constexpr double reach = 500;
    if (!painter.hasClipping())
        return route;
    const QRectF seen = painter.clipBoundingRect();
    for (QPointF& point : route)
        point.setX(std::clamp(point.x(), seen.left() - reach, seen.right() + reach));
    return route;
}

} // namespace

QPainterPath pathAlong(const std::vector<QPointF>& route)
{
    Stroke stroke;
    stroke.add(route);
    return stroke.path();
}

bool WirePainter::isHighlighted() const
{
    return (m_wires[0]->value->id() == m_marks.selectedValue && !m_marks.selectedWire.user) ||
           std::ranges::any_of(m_wires, [this](const Wire* each) {
               return m_marks.selection.size() == 1 &&
                      (each->from.box == m_marks.selected || each->to.box == m_marks.selected);
           });
}

QPen WirePainter::penFor(const std::optional<Reading>& reading) const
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

void WirePainter::paint(QPainter& painter, const std::vector<const Wire*>& shown) const
{
    const std::optional<Reading> reading = m_marks.reading(*m_wires[0]->value);
    const QPen pen = penFor(reading);
    const QPen glow(withAlpha(Theme::colors().text, 0.2), pen.widthF() + 5, Qt::SolidLine, Qt::FlatCap);
    Stroke stroke;
    for (const Wire* wire : shown) {
        // A vertical wire stops short of its end, to leave room for the arrowhead.
        stroke.add(wire->isVertical() ? std::vector{wire->route.front(), wire->route.back() - QPointF(0, 4)}
                                      : cutShort(wire->route, painter));
        if (wire->use.user && wire->use == m_marks.selectedWire)
            painter.strokePath(pathAlong(wire->route), glow);
    }
    if (isHighlighted())
        painter.strokePath(stroke.path(), glow);
    painter.strokePath(stroke.path(), pen);
    for (const Wire* wire : shown) {
        if (wire->isVertical()) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(pen.color());
            painter.drawPolygon(
                QPolygonF(QList<QPointF>{{-4.5, -6}, {4.5, -6}, {0, 0}}).translated(wire->route.back()));
        } else if (!wire->labelRoom.isEmpty() && zoomOf(painter) >= SmallestTextZoom) {
            paintLabel(painter, *wire, reading);
        }
    }
}

void WirePainter::paintLabel(QPainter& painter, const Wire& labelled, const std::optional<Reading>& reading) const
{
    const QRectF room = labelled.labelRoom.adjusted(5, 0, -5, 0);
    const ValueStatus* status = m_marks.statusOf(*labelled.value);
    // The parts are in rising order of importance, and are dropped from the front until the label fits.
    QStringList parts{labelled.name, status ? literalText(status->type.toString()) : labelled.type,
                      reading ? reading->text : QString()};
    parts.removeAll(QString());
    parts.removeDuplicates();
    if (labelled.name.endsWith(" list"))
        parts.removeAll("list");
    while (!parts.isEmpty() && metrics::textWidth(parts.join("  "), metrics::Face::Small) > room.width())
        parts.removeFirst();
    const bool isBad = reading && !reading->isFinite();
    drawLabel(painter, room, parts.join("  "), metrics::Face::Small,
              isBad ? Theme::colors().nonFinite : Theme::colors().mutedText, Qt::AlignHCenter);
}

} // namespace backstep::canvas
