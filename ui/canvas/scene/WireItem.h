#pragma once

#include "ui/canvas/scene/Marks.h"

#include <QGraphicsItem>
#include <QPainterPath>

namespace backstep::canvas {

/// The wires from one port, as one stroke. They and the marks must outlive it.
class WireItem : public QGraphicsItem {
public:
    enum : int { Type = UserType + 2 };

    WireItem(std::vector<const Wire*> wires, const Marks& marks);

    const Wire& wire() const { return *m_wires[0]; }
    int type() const override { return Type; }
    QRectF boundingRect() const override { return m_bounds; }
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QPen penFor(const std::optional<Reading>& reading) const;
    bool isHighlighted() const;
    void paintLabel(QPainter& painter, const Wire& labelled, const std::optional<Reading>& reading) const;

    std::vector<const Wire*> m_wires;
    const Marks& m_marks;
    QPainterPath m_path;
    QRectF m_bounds;
};

} // namespace backstep::canvas
