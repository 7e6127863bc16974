#pragma once

#include "ui/canvas/scene/Marks.h"

#include <QGraphicsItem>
#include <QPainterPath>

namespace backstep::canvas {

/// It holds no state but its curve: the wire and the marks must outlive it.
class WireItem : public QGraphicsItem {
public:
    enum : int { Type = UserType + 2 };

    WireItem(const Wire& wire, const Marks& marks);

    const Wire& wire() const { return m_wire; }
    int type() const override { return Type; }
    QRectF boundingRect() const override { return m_bounds; }
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QPen penFor(const std::optional<Reading>& reading) const;
    void paintLabel(QPainter& painter, const std::optional<Reading>& reading) const;

    const Wire& m_wire;
    const Marks& m_marks;
    QPainterPath m_path;
    QRectF m_bounds;
};

} // namespace backstep::canvas
