#pragma once

#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {

/// A convolution's or a pool's `stride`, `padding` and `dilation`, as attributes, and whether it may lack a batch.
Attributes windowAttributes(const Arguments& a, int spatialRank);

} // namespace backstep::aten
