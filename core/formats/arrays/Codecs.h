#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

namespace backstep {

// Between the bytes of a file and row-major host tensors. Errors leave naming the file to the caller.

Tensor decodeNpy(std::string_view bytes);
std::string encodeNpy(const Tensor& tensor);

NamedTensors decodeNpz(std::string_view bytes);
std::string encodeNpz(const NamedTensors& arrays);

NamedTensors decodeSafetensors(const Bytes& bytes);
std::string encodeSafetensors(const NamedTensors& arrays);

/// The tensors, numbers and lists of numbers that torch.save was given, by key path ("model.cell.weight", "state.0").
/// A lone one is called `loneName`. Tensors that were one share a buffer.
NamedTensors decodeTorchTensors(const Bytes& bytes, const std::string& loneName);

} // namespace backstep
