#pragma once

#include "core/ops/Family.h"

/// The operators that follow XLA, which JAX compiles to, and have no equal in ONNX or PyTorch.
namespace backstep::ops {

void addStartedSlices(Family family);
void addThreefry(Family family);

} // namespace backstep::ops
