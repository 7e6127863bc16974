#pragma once

#include "core/formats/tensorflow/Definitions.h"

namespace backstep::tensorflow {

/// For a value of DataType: "float16".
std::string typeName(std::int64_t code);
/// Empty for a type that we do not have.
std::optional<DType> exactDType(std::int64_t code);
/// Throws Unsupported for such a type.
DType requiredDType(std::int64_t code);

/// Of a TensorShapeProto: -1 for a size that is unknown, and empty if the rank is.
std::optional<Dims> decodeShape(std::string_view message);
/// Of a TensorProto.
Tensor decodeTensor(std::string_view message);
/// Of a TensorProto.
std::vector<std::string_view> stringsOf(std::string_view message);
/// The same, with spaces between.
std::string decodeTexts(std::string_view message);

} // namespace backstep::tensorflow
