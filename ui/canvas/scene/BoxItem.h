#pragma once

#include "ui/canvas/scene/Marks.h"

#include <QGraphicsItem>

namespace backstep::canvas {

/// A node, a frame or a port. It holds no state: the diagram and the marks must outlive it.
class BoxItem : public QGraphicsItem {
public:
    enum : int { Type = UserType + 1 };

    BoxItem(const Diagram& diagram, int index, const Marks& marks);

    int index() const { return m_index; }
    int type() const override { return Type; }
    QRectF boundingRect() const override;
    /// Of a frame, only the header: the rest is canvas.
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QRectF outline() const;
    QColor litColor() const;
    void paintOutline(QPainter& painter, double radius, const QColor& fill, const QPen& usual) const;
    void paintBadges(QPainter& painter) const;
    void paintNode(QPainter& painter) const;
    void paintStatus(QPainter& painter, const QRectF& line) const;
    std::optional<Reading> spoiledGradient() const;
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
/// Where a click toggles the breakpoint.
QRectF breakpointSpot(const Box& box);
/// Where a click opens or closes.
QRectF disclosureSpot(const Box& box);

} // namespace backstep::canvas
