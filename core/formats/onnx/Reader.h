#pragma once

#include "core/formats/onnx/Definitions.h"

#include <filesystem>

namespace backstep::onnx {

/// `folder` is the model's, and the only place where external data is looked for.
ModelDef readModel(std::string_view bytes, const std::filesystem::path& folder);

} // namespace backstep::onnx
