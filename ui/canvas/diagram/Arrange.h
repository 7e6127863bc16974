#pragma once

#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

/// The diagram, measured and laid out.
Diagram drawUp(const Subject& subject, const Viewpoint& viewpoint);

/// The lowest stacks with which the diagram fits a usual window about as well as it can.
/// It does not depend on the real window, so resizing that moves nothing.
int chooseStackLimit(const Subject& subject, const Viewpoint& viewpoint);

/// How a graph, or one frame of it, is first shown.
Viewpoint firstViewpoint(const Subject& subject, const Node* entered = nullptr);

} // namespace backstep::canvas
