#pragma once

#include "core/tensor/Tensor.h"

#include <string>

/// Elements as files hold them: row-major, little-endian, and of `packedSize` bytes each.
namespace backstep {

/// Of a host tensor.
std::string packElements(const Tensor& tensor);
/// Fails unless `packed` is exactly as long as the elements. A bool is true unless its byte is 0.
Tensor unpackElements(DType dtype, Dims sizes, std::string_view packed);
/// `held` has room for exactly the elements of `packed`, of `elementSize` bytes each.
void unpackElements(DType dtype, std::string_view packed, std::span<std::byte> held);

} // namespace backstep
