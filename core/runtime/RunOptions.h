#pragma once

#include "core/jit/Device.h"

namespace backstep {

struct RunOptions {
    /// The value of the root block whose sum is differentiated. By default the first output.
    std::string loss;
    /// The inputs and parameters that get gradients. By default every float one.
    std::optional<std::vector<std::string>> withRespectTo;
    /// Bytes for history. By default a quarter of the device's memory.
    std::optional<std::size_t> memoryBudget;
    /// A loop execution that goes further is a runaway.
    std::int64_t maxTrips = 10'000'000;
    std::uint64_t seed = 0;
    /// Multiplies the seed of the backward pass, so that small gradients survive half precision.
    double lossScale = 1;
};

} // namespace backstep
