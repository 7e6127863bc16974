#pragma once

#include "core/tensor/Tensor.h"

namespace backstep::torch {

/// "torch.FloatStorage" and its like, whether supported or not.
bool isStorageType(std::string_view name);
/// A vector of all the elements. Narrow types are widened, which changes no value.
Tensor decodeStorage(std::string_view type, std::string_view bytes, bool isBigEndian = false);
/// Fails unless every element of the view lies in `storage`.
Tensor viewOfStorage(const Tensor& storage, std::int64_t offset, Dims sizes, Dims strides);

} // namespace backstep::torch
