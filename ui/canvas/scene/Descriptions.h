#pragma once

#include "ui/canvas/scene/Picking.h"

namespace backstep::canvas {

/// For a tooltip, as plain text: the real names, and all that the picture leaves out.
QString describe(const DiagramScene& scene, const Hit& hit);

/// "b = 0.5", "Add a carried value"
QString describe(const DiagramScene& scene, const Connector& connector);

} // namespace backstep::canvas
