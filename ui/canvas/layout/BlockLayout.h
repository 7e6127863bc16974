#pragma once

#include <QPoint>

#include <cstdint>
#include <vector>

namespace backstep::canvas {

/// Holds a box to one edge of its block.
enum class Pin : std::uint8_t { None, Left, Right };

/// Consecutive boxes of a chain may share a column, each below the one that feeds it. That lets a long chain fit a
/// screen with no wire running backwards.
struct Stacking {
    /// The most boxes in a stack. A tall stack may take one more, if that ends its chain.
    int limit = 1;
    /// Keeps the longest chain together even where side branches join it: narrower, but less symmetric.
    bool followsMainChain = false;
};

/// One block to lay out: rectangles, and the wires between them.
struct LayoutProblem {
    struct Box {
        int width = 0;
        int height = 0;
        Pin pin = Pin::None;
        bool canStack = false;
        /// How many steps of a chain it stands for.
        int weight = 1;
    };

    /// From the right side of one box to the left side of a later one, at these distances from their tops.
    struct Edge {
        int from = 0;
        int fromY = 0;
        int to = 0;
        int toY = 0;
    };

    std::vector<Box> boxes;
    std::vector<Edge> edges;
    Stacking stacking;
};

struct BlockLayout {

    /// A stacked box is as wide as the widest of its stack.
    struct Box {
        QPoint corner;
        int width = 0;
    };

    int width = 0;
    int height = 0;
    std::vector<Box> boxes;
    /// For each edge, horizontal and vertical segments in turn, which touch no box. An edge within a stack is one
    /// segment downwards.
    std::vector<std::vector<QPoint>> routes;
};

/// Lays the block out in layers, from left to right. The same problem always gives the same layout.
BlockLayout layOutBlock(const LayoutProblem& problem);

} // namespace backstep::canvas
