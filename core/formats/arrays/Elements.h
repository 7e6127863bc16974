#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// Fails, before allocating, unless `bytes` has exactly the length that `sizes` asks for.
Tensor decodeElements(DType dtype, const Dims& sizes, const Bytes& bytes, bool isBigEndian = false);

/// An integer of up to eight bytes.
std::uint64_t decodeUnsigned(std::string_view bytes, bool isBigEndian = false);
void appendLittleEndian(std::string& bytes, std::uint64_t value, int size);

} // namespace backstep
