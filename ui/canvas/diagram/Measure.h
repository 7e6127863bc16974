#pragma once

#include "ui/canvas/diagram/Diagram.h"

namespace backstep::canvas {

/// Sets the size of a box. It must not be an open frame.
void measure(Box& box);
/// The least size of what a frame has above its sections.
QSizeF headerSize(const Box& frame);
/// The distance of a port from the top of its box.
int portHeight(const Box& box, int port, bool isInput);

} // namespace backstep::canvas
