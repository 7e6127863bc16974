#pragma once

#include "ui/canvas/diagram/Metrics.h"
#include "ui/canvas/scene/Marks.h"

#include <QPainter>

namespace backstep::canvas {

/// Below this zoom, text is not drawn.
inline constexpr double SmallestTextZoom = 0.36;

double zoomOf(const QPainter& painter);
/// The pass's colour, or red for what is not finite.
QColor readingColor(const Reading& reading);
/// One line, centred vertically and elided to fit. Returns its width.
double drawLabel(QPainter& painter, const QRectF& area, const QString& text, metrics::Face face, const QColor& color,
                 Qt::Alignment alignment = Qt::AlignLeft);
void drawDisclosureArrow(QPainter& painter, const QPointF& centre, bool isOpen, const QColor& color);
/// Draws a triangle with "!", so that a fault is never shown by colour alone.
void drawWarning(QPainter& painter, const QPointF& centre, const QColor& color);
void drawSockets(QPainter& painter, const Box& box);

/// The dot for a wire, or an adder's "+".
void drawConnector(QPainter& painter, const Connector& connector, const QColor& color, bool isEmphasised = false);
/// What an adder covers, or the point of another connector.
QRectF areaOf(const Connector& connector);

} // namespace backstep::canvas
