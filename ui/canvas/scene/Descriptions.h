#pragma once

#include "ui/canvas/scene/DiagramScene.h"

namespace backstep::canvas {

/// For a tooltip, as plain text: the real names, and all that the picture leaves out.
QString describe(const DiagramScene& scene, const DiagramScene::Hit& hit);

} // namespace backstep::canvas
