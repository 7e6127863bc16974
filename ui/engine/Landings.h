#pragma once

#include "core/runtime/Position.h"

#include <set>

namespace backstep::ui {

// Where a click on a trip leads.

/// Where a trip of a loop has all its values, or all its gradients. `trips` ends with that trip.
Position endOfTrip(const Node& loop, DimsRef trips, Pass pass);
/// `position`, moved back over the constants and `hiddenNodes` that ran last, so that the current node is on show.
Position afterShownNode(const Graph& graph, Position position, const std::set<NodeId>& hiddenNodes);

} // namespace backstep::ui
