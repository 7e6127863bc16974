#pragma once

#include "ui/canvas/layout/BlockLayout.h"

namespace backstep::canvas {

/// Boxes that share a column, each fed by the one above it. Most have one box.
struct Stack {
    std::vector<int> boxes;
    int column = 0;
};

struct Columns {
    std::vector<Stack> stacks;
    /// By box.
    std::vector<int> stackOf;
    /// The first and the last are for pinned boxes, and may be empty.
    int count = 0;
};

/// Uses as few columns as the stacking allows, and within those makes the wires as short as possible.
Columns assignColumns(const LayoutProblem& problem);

} // namespace backstep::canvas
