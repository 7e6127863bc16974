#pragma once

#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

/// Measured and laid out, but for its labels.
Diagram arranged(Diagram diagram, Stacking stacking);
/// Built, arranged and labelled.
Diagram drawUp(const Subject& subject, const Viewpoint& viewpoint);

} // namespace backstep::canvas
