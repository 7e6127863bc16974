#pragma once

#include "core/base/Bytes.h"
#include "core/ir/Graph.h"

namespace backstep {

/// Whether the file is one of PyTorch's, with a model in it or not: an archive, a pickle or printed IR.
bool isTorchFile(const Bytes& bytes);
/// Whether one of those is from torch.export.
bool isExportedProgram(const Bytes& bytes);
/// Whether the file is from torch.jit.save, and so has methods.
bool isScriptArchive(const Bytes& bytes);
/// For a file without a model's code, it fails with what the file holds and how to save the model instead.
/// Errors leave naming the file to the caller. `method` is one of such an archive's, in place of `forward`.
std::unique_ptr<Graph> importTorch(const Bytes& bytes, const std::string& method = {});

} // namespace backstep
