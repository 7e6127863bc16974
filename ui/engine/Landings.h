#pragma once

#include "core/runtime/Position.h"

#include <set>

namespace backstep::ui {

// Where a click on a trip leads, or a rerun.

/// Where a trip of a loop has all its values, or all its gradients. `trips` ends with that trip.
Position endOfTrip(const Node& loop, DimsRef trips, Pass pass);
/// `position`, moved back over the constants and `hiddenNodes` that ran last, so that the current node is on show.
Position afterShownNode(const Graph& graph, Position position, const std::set<NodeId>& hiddenNodes);
/// A position of `former`, in a graph that was edited from it: just after the same node on the same trips, or if that
/// node is gone, after the last one before it that is left.
Position samePlaceIn(const Graph& edited, const Graph& former, Position position);

} // namespace backstep::ui
