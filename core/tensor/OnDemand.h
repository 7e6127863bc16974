#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// As `unpackElements`, but what is large and still in a file is read when its elements are first needed.
Tensor unpackOnDemand(DType dtype, Dims sizes, const Bytes& packed);
/// For judging a tensor without loading it. Of one from `unpackOnDemand`: a few thousand elements, in stretches from
/// its first to its last. Any other comes back as it is.
Tensor sampleOf(const Tensor& tensor);

} // namespace backstep
