#pragma once

#include "core/train/replicas/Replicas.h"

#include <functional>

namespace backstep {

/// If it is set, it is shown all that kernels write. `local` is the replica that wrote it, or -1 if they all did.
using WriteObserver = std::function<void(int local, const Tensor& written)>;

/// A kernel over `DistributedBuffer`s. Each launch is divided among the replicas, and is collective.
std::unique_ptr<CompiledKernel> distributeKernel(const std::shared_ptr<Replicas>& replicas, const Kernel& kernel,
                                                 Precision precision,
                                                 const std::shared_ptr<const WriteObserver>& observer);

} // namespace backstep
