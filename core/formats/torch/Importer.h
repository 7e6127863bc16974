#pragma once

#include "core/base/Bytes.h"
#include "core/ir/Graph.h"

namespace backstep {

/// Whether the file is one of PyTorch's, with a model in it or not: an archive, a pickle or printed IR.
bool isTorchFile(const Bytes& bytes);
/// Whether one of those is from torch.export.
bool isExportedProgram(const Bytes& bytes);
/// For a file without a model's code, it fails with what the file holds and how to save the model instead.
/// Errors leave naming the file to the caller.
std::unique_ptr<Graph> importTorch(const Bytes& bytes);

} // namespace backstep
