#pragma once

#include "core/base/Bytes.h"
#include "core/formats/onnx/Definitions.h"

#include <filesystem>

namespace backstep::onnx {

/// `path` is the model's: external data is looked for beside it, and nowhere else.
ModelDef readModel(const Bytes& bytes, const std::filesystem::path& path);

} // namespace backstep::onnx
