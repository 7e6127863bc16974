#pragma once

#include "core/tensor/Tensor.h"

#include <filesystem>

namespace onnx {
class TensorProto;
}

namespace backstep::onnx {

/// For a value of TensorProto.DataType: "float16".
std::string elementTypeName(std::int64_t code);
/// Empty for an element type that we do not have.
std::optional<DType> dtypeOfCode(std::int64_t code);
std::int64_t codeOfDType(DType dtype);
/// External data must lie within `folder`.
Tensor decodeTensor(const ::onnx::TensorProto& proto, const std::filesystem::path& folder);

} // namespace backstep::onnx
