#pragma once

#include "ui/canvas/layout/Placement.h"

namespace backstep::canvas {

/// Routes the wires between the placed boxes. It keeps their earlier routes where those still fit. The bounds grow if a
/// wire has to pass under everything.
void rewire(const LayoutProblem& problem, const PlacementHints& hints, Placement& placement);

} // namespace backstep::canvas
