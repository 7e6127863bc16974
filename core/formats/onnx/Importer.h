#pragma once

#include "core/base/Bytes.h"
#include "core/ir/Graph.h"

#include <filesystem>

namespace backstep {

/// `path` is the model's, beside which its external data lies. Errors name the node, but not the file.
std::unique_ptr<Graph> importOnnx(const Bytes& bytes, const std::filesystem::path& path);

} // namespace backstep
