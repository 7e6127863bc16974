#pragma once

#include "core/base/Bytes.h"
#include "core/formats/arrays/ArrayEntry.h"

namespace backstep {

// Between the bytes of a file and row-major host tensors. Errors leave naming the file to the caller.

/// Throws `UnsupportedArray` for strings, objects and the like.
Tensor decodeNpy(std::string_view bytes);
std::string encodeNpy(const Tensor& tensor);

ArrayEntries decodeNpz(std::string_view bytes);
std::string encodeNpz(const NamedTensors& arrays);

NamedTensors decodeSafetensors(const Bytes& bytes);
std::string encodeSafetensors(const NamedTensors& arrays);

/// All that torch.save was given, by key path ("model.cell.weight", "state.0").
/// A lone one is called `loneName`. Tensors that were one share a buffer.
ArrayEntries decodeTorchTensors(const Bytes& bytes, const std::string& loneName);

} // namespace backstep
