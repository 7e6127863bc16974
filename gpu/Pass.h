#pragma once

#include "core/tensor/Layout.h"

#include <array>

namespace backstep::gpu {

/// Threads in a workgroup: within every device's limits, and 8 x 8 in matmul.glsl.
constexpr std::int64_t groupSize = 64;
/// Shaders count in 32 bits. This leaves them room to round a count up to a whole chunk.
constexpr std::int64_t largestCount = (std::int64_t{1} << 31U) - (std::int64_t{1} << 20U);

constexpr std::int64_t divideUp(std::int64_t count, std::int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/// The memory that a strided view reaches, in elements from its first one.
struct Reach {
    /// Zero or negative.
    std::int64_t first = 0;
    std::int64_t count = 0;

    static Reach of(DimsRef sizes, DimsRef strides);
};

/// One shader over some workgroups. parameters.glsl shows the same data as the shader sees it.
struct Pass {
    struct Operand {
        static constexpr int noMemory = -1;

        /// Among the launch's bindings, which the program's scratch buffers follow.
        int slot = noMemory;
        /// Either may be left empty for all zeros.
        Dims outerStrides;
        Dims innerStrides;
        std::array<std::int64_t, 2> steps{};
    };

    /// The file in gpu/shaders, macros that select its variant, and generated functions that it calls.
    std::string_view shader;
    std::string macros;
    std::string functions;
    bool usesFloat64 = false;

    Dims outerSizes;
    Dims innerSizes;
    std::vector<Operand> operands;
    /// The bits of each.
    std::vector<std::uint64_t> constants;
    Dims arguments;

    std::int64_t groups = 0;
    /// As CommandQueue::workPerSubmit counts it.
    std::int64_t workPerThread = 1;

    void define(std::string_view macro, std::string_view value);
    /// Defines a macro as the GLSL type of `dtype`.
    void define(std::string_view macro, DType dtype);
};

/// A pass as the device takes it. The source is the same for all sizes, strides and constants, except
/// where more than four axes are left after merging.
struct EncodedPass {
    std::string source;
    /// Each operand's record starts with its address, which a launch fills in.
    std::vector<std::byte> parameters;
    std::size_t operandBytes = 0;
    std::vector<int> operandSlots;
    std::int64_t groups = 0;
    std::int64_t workPerGroup = 0;
};

EncodedPass encode(Pass pass);
std::string_view glslType(DType dtype);

} // namespace backstep::gpu
