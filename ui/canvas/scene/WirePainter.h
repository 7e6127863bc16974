#pragma once

#include "ui/canvas/scene/Marks.h"

#include <QPainterPath>

class QPainter;
class QPen;

namespace backstep::canvas {

/// Draws the wires from one port, as one stroke.
class WirePainter {
public:
    WirePainter(const std::vector<const Wire*>& wires, const Marks& marks) : m_wires(wires), m_marks(marks) {}

    /// `shown` are some of the wires.
    void paint(QPainter& painter, const std::vector<const Wire*>& shown) const;

private:
    QPen penFor(const std::optional<Reading>& reading) const;
    bool isHighlighted() const;
    void paintLabel(QPainter& painter, const Wire& labelled, const std::optional<Reading>& reading) const;

    const std::vector<const Wire*>& m_wires;
    const Marks& m_marks;
};

/// With rounded corners.
QPainterPath pathAlong(const std::vector<QPointF>& route);

} // namespace backstep::canvas
