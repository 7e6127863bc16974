#pragma once

#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

/// Gives an operator's box its title and detail.
void writeCaptions(Box& box, const Subject& subject);

} // namespace backstep::canvas
