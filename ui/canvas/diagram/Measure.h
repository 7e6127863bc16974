#pragma once

#include "ui/canvas/diagram/Diagram.h"

namespace backstep::canvas {

/// Gives a box that is no open frame its size.
void measure(Box& box);
/// The least size of what a frame has above its sections.
QSizeF headerSize(const Box& frame);
/// From the top of the box.
int portHeight(const Box& box, int port, bool isInput);

} // namespace backstep::canvas
