#pragma once

#include "ui/canvas/diagram/SectionLayout.h"

namespace backstep::canvas {

/// Measured and laid out automatically, but for its labels.
Diagram arranged(Diagram diagram, Stacking stacking);
/// Built, arranged and labelled. What `memory` knows stays where it was, and it learns the rest.
Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint, LayoutMemory& memory);
Diagram layOutDiagram(const Subject& subject, const Viewpoint& viewpoint);

} // namespace backstep::canvas
