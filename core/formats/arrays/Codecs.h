#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

// Between the bytes of a file and row-major host tensors. Errors leave naming the file to the caller.

Tensor decodeNpy(std::string_view bytes);
std::string encodeNpy(const Tensor& tensor);

NamedTensors decodeNpz(std::string_view bytes);
std::string encodeNpz(const NamedTensors& arrays);

NamedTensors decodeSafetensors(std::string_view bytes);
std::string encodeSafetensors(const NamedTensors& arrays);

} // namespace backstep
