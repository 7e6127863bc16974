#pragma once

#include "ui/canvas/scene/Marks.h"

class QColor;
class QPainter;
class QPen;

namespace backstep::canvas {

/// Draws a node, a frame or a port.
class BoxPainter {
public:
    BoxPainter(const Diagram& diagram, int index, const Marks& marks)
        : m_box(diagram.boxes[index]), m_index(index), m_marks(marks)
    {
    }

    void paint(QPainter& painter) const;

private:
    QRectF outline() const;
    QColor litColor() const;
    void paintOutline(QPainter& painter, double radius, const QColor& fill, const QPen& usual) const;
    void paintBadges(QPainter& painter) const;
    void paintNode(QPainter& painter) const;
    void paintStatus(QPainter& painter, const QRectF& line) const;
    std::optional<Reading> nonFiniteOperandGradient() const;
    void paintPort(QPainter& painter) const;
    void paintFrame(QPainter& painter) const;
    void paintHeader(QPainter& painter, const QColor& color) const;
    void paintCondition(QPainter& painter) const;
    void paintSections(QPainter& painter) const;

    const Box& m_box;
    int m_index;
    const Marks& m_marks;
};

/// A node's whole box, or a frame's title line.
QRectF handleOf(const Box& box);
/// The panel in a frame's header that holds its condition. Empty if there is none.
QRectF conditionPanel(const Box& box);
/// Where a click toggles the breakpoint.
QRectF breakpointSpot(const Box& box);
/// Where a click opens or closes.
QRectF disclosureSpot(const Box& box);

} // namespace backstep::canvas
