#pragma once

#include "core/formats/rolling/Rolling.h"

namespace backstep::rolling {

/// The nodes of one trip, without constants.
struct UnrolledTrip {
    std::int64_t number = 0;
    std::vector<Node*> nodes;
};

/// One node of a loop's body, and the nodes of the unrolled graph that it stands for.
struct Statement {
    /// The numbers of the trips that run it, rising.
    Dims trips;
    /// For each of those trips, the `partsOf` its node.
    std::vector<std::vector<Node*>> parts;

    Node& node(int instance = 0) const { return *parts[instance].front(); }
};

/// The union of the trips, in an order that each of them keeps. Empty if they have too little in common to be
/// called a loop, or if each runs modules of its own.
std::vector<Statement> alignTrips(const std::vector<UnrolledTrip>& trips, const SourceLoops& source);

/// For each element of `part`, its position in `whole` on a longest common subsequence, or -1.
/// Nothing if that needs more than `budget` comparisons, which are taken from it.
std::optional<std::vector<int>> matchInOrder(ArrayRef<int> whole, ArrayRef<int> part, std::int64_t& budget);

} // namespace backstep::rolling
