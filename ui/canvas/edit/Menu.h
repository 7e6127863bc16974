#pragma once

#include "ui/canvas/edit/Editor.h"

namespace backstep::canvas {

/// What only the canvas can do with the thing that was clicked, which is selected by then.
void addEditingActions(QMenu& menu, Stage& stage, Editor& editor, const Hit& hit);
/// As nodes, or as an expression in the header.
void setPredicateOpen(Stage& stage, NodeId loop, bool isOpen);

} // namespace backstep::canvas
