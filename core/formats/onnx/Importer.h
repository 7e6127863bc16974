#pragma once

#include "core/ir/Graph.h"

#include <filesystem>

namespace backstep {

/// `folder` is the model's, where its external data lies. Errors name the node, but not the file.
std::unique_ptr<Graph> importOnnx(std::string_view bytes, const std::filesystem::path& folder);

} // namespace backstep
