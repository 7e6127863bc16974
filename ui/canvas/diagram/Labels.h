#pragma once

#include "ui/canvas/diagram/Diagram.h"

namespace backstep::canvas {

/// Finds room for one label among the wires from each port, above a level stretch that no other wire disturbs.
void placeLabels(Diagram& diagram);

} // namespace backstep::canvas
