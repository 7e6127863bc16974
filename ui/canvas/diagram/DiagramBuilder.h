#pragma once

#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

/// The boxes and wires, with no geometry yet.
Diagram buildDiagram(const Subject& subject, const Viewpoint& viewpoint);

} // namespace backstep::canvas
