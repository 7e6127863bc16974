#pragma once

#include "core/formats/onnx/ExternalData.h"
#include "core/tensor/Tensor.h"

namespace onnx {
class TensorProto;
}

namespace backstep::onnx {

/// For a value of TensorProto.DataType: "float16".
std::string elementTypeName(std::int64_t code);
/// Empty for an element type that we do not have.
std::optional<DType> dtypeOfCode(std::int64_t code);
std::int64_t codeOfDType(DType dtype);

/// Where the elements are that a tensor's message does not hold.
struct TensorSources {
    ExternalData external;
    /// Those of the `Skeleton`.
    std::vector<Bytes> leftInFile;
};

Tensor decodeTensor(const ::onnx::TensorProto& proto, TensorSources& sources);

} // namespace backstep::onnx
