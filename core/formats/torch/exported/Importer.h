#pragma once

#include "core/formats/arrays/pickle/Archive.h"
#include "core/ir/Graph.h"

namespace backstep::exported {

/// Whether torch.export or a packager of PyTorch 2 wrote it, in any version.
bool isExportArchive(const torch::Archive& archive);
std::unique_ptr<Graph> importArchive(const torch::Archive& archive);

} // namespace backstep::exported
