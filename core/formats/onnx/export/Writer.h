#pragma once

#include "core/formats/onnx/Definitions.h"

namespace backstep::onnx {

/// ONNX has no sequences of bfloat16.
constexpr DType dtypeInSequence(DType dtype)
{
    return dtype == DType::BFloat16 ? DType::Float32 : dtype;
}

/// The bytes of an ONNX file.
std::string writeModel(const ModelDef& model);

} // namespace backstep::onnx
