#pragma once

#include "core/base/Bytes.h"
#include "core/tensor/Tensor.h"

namespace backstep::torch {

/// "torch.FloatStorage" and its like, whether supported or not.
bool isStorageType(std::string_view name);
/// Of "Half", as storages and printed IR name it. Empty for a dtype that we do not have.
std::optional<DType> dtypeOfScalarName(std::string_view name);
/// Of "torch.HalfStorage" or "torch.float16". Fails, naming it, for one that we do not have.
DType dtypeOfGlobal(std::string_view global);
/// A vector of all the elements.
Tensor decodeStorage(DType dtype, const Bytes& bytes, bool isBigEndian = false);
/// Fails unless every element of the view lies in `storage`.
Tensor viewOfStorage(const Tensor& storage, std::int64_t offset, Dims sizes, Dims strides);

} // namespace backstep::torch
