#pragma once

#include "core/ir/Graph.h"

namespace backstep {

struct Problem {
    NodeId node = 0;
    std::string message;
};

/// Broken invariants of the structure. An unfinished graph has none.
std::vector<Problem> lint(const Graph& graph);

} // namespace backstep
