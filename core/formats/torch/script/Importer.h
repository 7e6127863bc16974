#pragma once

#include "core/formats/arrays/pickle/Archive.h"
#include "core/ir/Graph.h"

namespace backstep::script {

/// What `torch.jit.save` wrote. An empty `method` stands for `forward`.
std::unique_ptr<Graph> importArchive(const torch::Archive& archive, const std::string& method);
/// What `str(model.graph)` gave.
std::unique_ptr<Graph> importPrintedIr(std::string_view text);

} // namespace backstep::script
