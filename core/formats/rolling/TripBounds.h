#pragma once

#include "core/ir/Graph.h"

namespace backstep::rolling {

/// The nodes from `begin` to `end`, each of which is like the one `period` before it.
struct Repetition {
    int begin = 0;
    int end = 0;
    int period = 0;
};

/// A repetition may begin in the middle of a trip, and leaves out trips that differ, as the first and the last often
/// do. This gives where each trip of the whole loop begins, and where the last ends, all from `first` to `last`.
std::vector<int> findTripBounds(ArrayRef<const Node*> nodes, const Repetition& repetition, int first, int last);

/// The lines of the node's stack, of which only the outermost `depth` if that is given.
std::string stackText(const Node& node, std::optional<int> depth = {});

} // namespace backstep::rolling
