#pragma once

#include "core/jit/Kernel.h"
#include "gpu/Pass.h"

namespace backstep::gpu {

/// A kernel as a sequence of shader passes.
struct Program {
    struct Scratch {
        DType dtype = DType::Float32;
        std::int64_t count = 0;
    };

    /// Of each binding.
    std::vector<Reach> reaches;
    std::vector<Scratch> scratch;
    std::vector<EncodedPass> passes;
    bool usesFloat64 = false;
    bool canFault = false;
};

/// Empty where shaders cannot do it. The order of every sum depends on sizes and axes alone.
std::optional<Program> lower(const Kernel& kernel);

/// As summary.glsl writes one.
struct SummaryRecord {
    /// These three hold the bits of a float of the tensor's type.
    std::uint64_t squares = 0;
    std::uint64_t min = 0;
    std::uint64_t max = 0;
    /// The sum of squares is `squares` * 4^`exponent`.
    std::int64_t exponent = 0;
    std::int64_t nanCount = 0;
    std::int64_t infCount = 0;
};

constexpr std::int64_t maxSummaryRecords = 4096;

/// One pass. Bindings: a float tensor that is not empty, and room for a record from each group.
std::optional<Program> lowerSummary(const Layout& layout);

} // namespace backstep::gpu
