#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// A tensor of fewer bytes is never left in its file: those are the ones that shapes and labels are made from.
inline constexpr std::uint64_t fewestBytesOnDemand = std::uint64_t{16} << 10U;

/// As `unpackElements`, but what is large and still in a file is read when its elements are first needed.
Tensor unpackOnDemand(DType dtype, Dims sizes, const Bytes& packed);
/// For judging a tensor without loading it. Of one from `unpackOnDemand`: a few thousand elements, in stretches from
/// its first to its last. Any other comes back as it is.
Tensor sampleOf(const Tensor& tensor);

} // namespace backstep
