#pragma once

#include "core/base/Bytes.h"
#include "core/ir/Graph.h"

#include <filesystem>
#include <set>

namespace backstep {

/// `path` is the model's, beside which its external data lies. Errors name the node, but not the file.
/// `examples` gets the inputs whose defaults `exportOnnx` has marked as examples.
std::unique_ptr<Graph> importOnnx(const Bytes& bytes, const std::filesystem::path& path,
                                  std::set<ValueId>* examples = nullptr);

} // namespace backstep
