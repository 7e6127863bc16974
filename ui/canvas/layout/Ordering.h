#pragma once

#include <vector>

namespace backstep::canvas {

/// A graph whose links all join neighbouring columns.
struct LayeredGraph {
    /// A stack of boxes in one column, or a track: the level part of a long wire, through any number.
    struct Vertex {
        int firstColumn = 0;
        int lastColumn = 0;
        /// Zero for a track.
        int height = 0;
    };

    struct Link {
        int from = 0;
        int fromY = 0;
        int to = 0;
        int toY = 0;
    };

    std::vector<Vertex> vertices;
    /// By the column on the left. A track has a link to itself in each gap that it spans.
    std::vector<std::vector<Link>> gaps;
};

/// The vertices of each column, from the top, with few crossings. Two tracks never change places,
/// so each can be one straight line.
std::vector<std::vector<int>> orderColumns(const LayeredGraph& graph);

} // namespace backstep::canvas
