#pragma once

#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {

/// For an operator that is one kernel in PyTorch and several nodes here. Such a kernel computes half precision in
/// float32 and rounds once, so every node before its results is marked as fused. The results must come from
/// arithmetic, since a node that only moves elements does not round them.
Lowering asOneKernel(Lowering lowering);

} // namespace backstep::aten
