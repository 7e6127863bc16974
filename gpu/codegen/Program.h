#pragma once

#include "core/jit/Device.h"
#include "gpu/codegen/Pass.h"

namespace backstep::gpu {

/// A kernel, or a loop's body, as a sequence of shader passes.
struct Program {
    /// Memory that passes name. Those that are not scratch are the bindings, in order.
    struct Slot {
        Reach reach;
        std::optional<DType> scratch;
    };

    std::vector<Slot> memory;
    std::vector<EncodedPass> passes;
    bool usesFloat64 = false;
    bool canFault = false;
};

/// Empty where shaders cannot do it.
std::optional<Program> lower(const Kernel& kernel, Precision precision, const Tuning& tuning);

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

constexpr std::int64_t wordsPerRecord = sizeof(SummaryRecord) / sizeof(std::int64_t);
constexpr std::int64_t maxSummaryRecords = 4096;

/// One pass. Bindings: a float tensor that is not empty, and room for a record from each group.
std::optional<Program> lowerSummary(const Layout& layout);

} // namespace backstep::gpu
