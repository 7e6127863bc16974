#pragma once

#include "core/base/Bytes.h"
#include "core/formats/torch/exported/Program.h"

namespace backstep::exported {

/// Gives the user's inputs the tensors and numbers that the program was exported with. `bytes` is what
/// torch.save made of them. Samples that are objects of the user's own classes are left out.
void addSamples(ExportedProgram& program, const Bytes& bytes);

} // namespace backstep::exported
