#pragma once

#include "ui/canvas/diagram/SectionLayout.h"

namespace backstep::canvas {

/// Measures the boxes and lays them out automatically. The wires get no labels.
Diagram arranged(Diagram diagram, Stacking stacking);
/// Builds, arranges and labels a diagram. Boxes that are in `memory` stay where they were, and new ones are added to
/// it.
Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint, LayoutMemory& memory);
Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint);

} // namespace backstep::canvas
