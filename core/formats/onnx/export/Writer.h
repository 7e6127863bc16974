#pragma once

#include "core/formats/onnx/Definitions.h"

namespace backstep::onnx {

/// The bytes of an ONNX file.
std::string writeModel(const ModelDef& model);

} // namespace backstep::onnx
