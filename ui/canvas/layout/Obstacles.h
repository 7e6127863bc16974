#pragma once

#include <QRectF>

#include <unordered_map>
#include <vector>

namespace backstep::canvas {

/// Rectangles, each with a number, found by place. Pictures are wide and low, so it sorts them into upright strips.
class Obstacles {
public:
    struct Entry {
        QRectF rect;
        int id = 0;
    };

    void add(const QRectF& rect, int id);
    /// The rectangles that share more than an edge with `area`. Either may be a line.
    std::vector<Entry> within(const QRectF& area) const;

private:
    std::unordered_map<int, std::vector<Entry>> m_strips;
};

} // namespace backstep::canvas
