#pragma once

#include "ui/canvas/diagram/Diagram.h"
#include "ui/canvas/diagram/Folding.h"

namespace backstep::canvas {

/// One for each input that an operator has or could have. Those from the first to the last that takes a wire get a
/// slot, so that a constant does not put the wire beside it off centre.
std::vector<Connector> operandsOf(Node* node, const Folding& folding);
/// Adds the connectors that `operandsOf` does not: outputs, both sides of ports, conditions, and each block's "+".
void addConnectors(Diagram& diagram);
/// Gives each connector its point. The boxes and wires must be placed already.
void placeConnectors(Diagram& diagram);

} // namespace backstep::canvas
