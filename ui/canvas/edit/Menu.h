#pragma once

#include "ui/canvas/GraphView.h"

namespace backstep::canvas {

/// Selects what was clicked, and opens a menu of what can be done with it.
void showContextMenu(GraphView& view, const QContextMenuEvent& event);

} // namespace backstep::canvas
