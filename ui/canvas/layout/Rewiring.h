#pragma once

#include "ui/canvas/layout/Placement.h"

namespace backstep::canvas {

/// Gives the placed boxes their wires: the sketch's routes where those still do, and new ones elsewhere.
/// The bounds grow if a wire has to pass under everything.
void rewire(const LayoutProblem& problem, const PlacementHints& hints, Placement& placement);

} // namespace backstep::canvas
