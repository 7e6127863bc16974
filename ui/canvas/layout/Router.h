#pragma once

#include "ui/canvas/layout/Obstacles.h"

namespace backstep::canvas {

/// Level and upright stretches in turn, beginning and ending with a level one that leads to the right.
using Route = std::vector<QPointF>;

/// A simple route that ignores all obstacles.
Route plainRoute(const QPointF& from, const QPointF& to);

/// Routes wires between boxes that may be anywhere: around the boxes, with few bends, and not along another value's
/// wire. Wires from the same `source` are drawn together where they can be.
class Router {
public:
    /// Wires keep inside `bounds`.
    Router(const Obstacles& boxes, const QRectF& bounds) : m_boxes(boxes), m_bounds(bounds) {}

    bool avoidsBoxes(const Route& route) const;
    /// Later wires keep off this one.
    void occupy(const Route& route, int source);
    /// Keeps other wires away from the sockets of a wire that has not been routed yet.
    void reserve(const QPointF& from, const QPointF& to, int source);
    Route find(const QPointF& from, const QPointF& to, int source);

private:
    /// What a stretch meets of the wires that are there.
    struct Traffic {
        /// The cost of crossing other wires, and of running along them.
        double cost = 0;
        /// How far it runs along wires from the same source.
        double sharedLength = 0;
    };

    Traffic trafficOn(const QPointF& from, const QPointF& to, int source) const;
    Route findDirect(const QPointF& from, const QPointF& to, int source) const;
    Route search(const QPointF& from, const QPointF& to, int source);

    const Obstacles& m_boxes;
    QRectF m_bounds;
    Obstacles m_stretches;
    std::size_t m_searchedPoints = 0;
};

} // namespace backstep::canvas
