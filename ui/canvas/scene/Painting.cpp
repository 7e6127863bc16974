#include "ui/canvas/scene/Painting.h"

#include "ui/theme/Theme.h"

namespace backstep::canvas {

double zoomOf(const QPainter& painter)
{
    return painter.worldTransform().m11();
}

QColor readingColor(const Reading& reading)
{
    if (!reading.isFinite())
        return Theme::colors().nonFinite;
    return passColor(reading.isGradient ? Pass::Backward : Pass::Forward);
}

double drawLabel(QPainter& painter, const QRectF& area, const QString& text, metrics::Face face, const QColor& color,
                 Qt::Alignment alignment)
{
    if (text.isEmpty() || zoomOf(painter) < SmallestTextZoom)
        return 0;
    // Half the height of a capital, as a share of the font's size.
    constexpr double baselineBelowCentre = 0.36;
    const QString shown = metrics::elided(text, face, area.width() + 1);
    const double width = metrics::textWidth(shown, face);
    double x = area.left();
    if (alignment != Qt::AlignLeft)
        x += (area.width() - width) / (alignment == Qt::AlignRight ? 1 : 2);
    painter.setFont(metrics::font(face));
    painter.setPen(color);
    painter.drawText(QPointF(x, area.center().y() + baselineBelowCentre * metrics::font(face).pixelSize()), shown);
    return width;
}

void drawDisclosureArrow(QPainter& painter, const QPointF& centre, bool isOpen, const QColor& color)
{
    const QPolygonF arrow(isOpen ? QList<QPointF>{{-3.5, -2}, {3.5, -2}, {0, 3}}
                                 : QList<QPointF>{{-2, -3.5}, {-2, 3.5}, {3, 0}});
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawPolygon(arrow.translated(centre));
}

void drawWarning(QPainter& painter, const QPointF& centre, const QColor& color)
{
    painter.setPen(QPen(color, 2, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(color);
    painter.drawPolygon(QPolygonF(QList<QPointF>{{0, -5.5}, {5.5, 4.5}, {-5.5, 4.5}}).translated(centre));
    painter.setPen(QPen(Theme::colors().canvas, 1.6, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(centre + QPointF(0, -2.4), centre + QPointF(0, 0.6));
    painter.drawLine(centre + QPointF(0, 3.1), centre + QPointF(0, 3.2));
}

void drawSockets(QPainter& painter, const Box& box)
{
    if (zoomOf(painter) < SmallestTextZoom)
        return;
    painter.setPen(QPen(Theme::colors().wire, 1.1));
    painter.setBrush(Theme::colors().canvas);
    for (const QPointF& socket : box.sockets)
        painter.drawEllipse(socket, 2.6, 2.6);
}

QRectF areaOf(const Connector& connector)
{
    constexpr double plusSize = 16;
    QSizeF size(0, 0);
    if (connector.isAdder())
        size = connector.block->owner() ? QSizeF(plusSize, plusSize)
                                        : QSizeF(metrics::AdderWidth, metrics::PortHeight - 2);
    return {connector.at - QPointF(size.width(), size.height()) / 2, size};
}

void drawConnector(QPainter& painter, const Connector& connector, const QColor& color, bool isEmphasised)
{
    if (zoomOf(painter) < SmallestTextZoom)
        return;
    const QColor& canvas = Theme::colors().canvas;
    if (!connector.isAdder()) {
        const bool isMinor = connector.kind == Connector::Kind::Spare;
        const double radius = isEmphasised ? 5 : (isMinor ? 2.4 : 3.4);
        painter.setPen(QPen(color, isMinor ? 1 : 1.4));
        painter.setBrush(isEmphasised || connector.kind == Connector::Kind::Folded ? color : canvas);
        painter.drawEllipse(connector.at, radius, radius);
        return;
    }
    const QRectF area = areaOf(connector);
    const bool hasWord = !connector.block->owner();
    painter.setPen(QPen(color, 1, hasWord && !isEmphasised ? Qt::DashLine : Qt::SolidLine));
    painter.setBrush(mixColors(canvas, color, isEmphasised ? 0.25 : 0));
    painter.drawRoundedRect(area, area.height() / 2, area.height() / 2);
    if (hasWord) {
        drawLabel(painter, area, connector.kind == Connector::Kind::AddsInput ? "+ input" : "+ output",
                  metrics::Face::Small, color, Qt::AlignHCenter);
        return;
    }
    painter.setPen(QPen(color, 1.4, Qt::SolidLine, Qt::RoundCap));
    painter.drawLine(QLineF(-3.5, 0, 3.5, 0).translated(connector.at));
    painter.drawLine(QLineF(0, -3.5, 0, 3.5).translated(connector.at));
}

} // namespace backstep::canvas
