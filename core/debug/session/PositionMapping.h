#pragma once

#include "core/runtime/machine/Position.h"

#include <set>

namespace backstep {

/// The position at which a trip of a loop has all its values, or all its gradients. `trips` ends with that trip.
Position endOfTrip(const Node& loop, DimsRef trips, Pass pass);
/// Moves a position back over the constants and `hiddenNodes` that ran last, so that its node is one the user sees.
Position rewindToVisibleNode(const Graph& graph, Position position, const std::set<NodeId>& hiddenNodes);
/// Maps a position of `former` to a graph that was edited from it. The result is just after the same node on the same
/// trips, or if that node is gone, after the last node before it that is left. A new loop is entered on trip 0.
Position mapPosition(const Graph& edited, const Graph& former, Position position);

} // namespace backstep
