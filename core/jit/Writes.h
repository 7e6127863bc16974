#pragma once

#include "core/jit/Device.h"
#include "core/tensor/Chunks.h"

namespace backstep {

/// Notes in the chunks of `written`, the last operand of a kernel, which of them it is about to change.
/// `first` is its first operand, where a scatter has its index.
void noteWrites(const Kernel& kernel, const Tensor& first, const Tensor& written, Device& device);

} // namespace backstep
