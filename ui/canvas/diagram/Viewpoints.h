#pragma once

#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

// These aim at a usual window, not the real one, so that resizing moves nothing.

/// The lowest stacks with which the diagram fits about as well as it can.
Stacking chooseStacking(const Subject& subject, const Viewpoint& viewpoint);
/// How a graph, or one frame of it, is first shown.
Viewpoint firstViewpoint(const Subject& subject, const Node* entered = nullptr);
/// With every group and frame open.
Viewpoint expandedViewpoint(const Subject& subject, const Node* entered = nullptr);

} // namespace backstep::canvas
