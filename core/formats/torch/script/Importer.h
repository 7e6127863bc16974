#pragma once

#include "core/formats/arrays/pickle/Archive.h"
#include "core/ir/Graph.h"

namespace backstep::script {

/// What `torch.jit.save` wrote.
std::unique_ptr<Graph> importArchive(const torch::Archive& archive);
/// What `str(model.graph)` gave.
std::unique_ptr<Graph> importPrintedIr(std::string_view text);

} // namespace backstep::script
