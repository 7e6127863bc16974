#pragma once

#include "core/tensor/Layout.h"
#include "core/tensor/Reach.h"
#include "gpu/codegen/Tuning.h"

#include <array>

namespace backstep::gpu {

/// Shaders count in 32 bits. This leaves them room to round a count up to a whole chunk.
constexpr std::int64_t largestCount = (std::int64_t{1} << 31U) - (std::int64_t{1} << 20U);

constexpr std::int64_t divideUp(std::int64_t count, std::int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/// One file of gpu/shaders with its data, which parameters.glsl shows as the shader sees it. The file defines
/// `OWN(run)`, the work of one workgroup. A stage with no file is the epilogue of the next, which calls its
/// `OWN(mapElement)` for each result.
struct Stage {
    struct Operand {
        static constexpr int noMemory = -1;

        /// Among the program's.
        int slot = noMemory;
        /// Either may be left empty for all zeros.
        Dims outerStrides;
        Dims innerStrides;
        std::array<std::int64_t, 2> steps{};
        bool isWritten = false;
        /// Whether threads pass values to each other through it, within a dispatch.
        bool isCoherent = false;
    };

    /// The file, macros that select its variant, and generated functions that it calls.
    std::string_view shader;
    std::vector<std::pair<std::string_view, std::string>> macros;
    std::string functions;
    bool usesFloat64 = false;

    Dims outerSizes;
    Dims innerSizes;
    std::vector<Operand> operands;
    /// The bits of each.
    std::vector<std::uint64_t> constants;
    Dims arguments;

    std::int64_t groups = 0;
    std::int64_t sharedBytes = 0;
    /// Both are upper bounds for one thread in one call.
    std::int64_t work = 1;
    std::int64_t loopIterations = 0;

    void define(std::string_view macro, std::string value) { macros.emplace_back(macro, std::move(value)); }
    /// Defines a macro as the GLSL type of `dtype`.
    void define(std::string_view macro, DType dtype);
};

/// One shader over some workgroups: a stage, perhaps after its epilogue, or all the stages of a loop's body.
struct Pass {
    std::vector<Stage> stages;
    std::int64_t groupSize = smallGroup;
    std::int64_t groups = 0;
    /// Of one thread on one trip.
    std::int64_t work = 1;
    /// GLSL: variables that last from trip to trip, and the statements of a trip, in which stage N is `runN`.
    std::string variables;
    std::string trip;
    /// Whether a dispatch runs many trips.
    bool loops = false;
    /// Whether it does nothing once a loop's condition has been false.
    bool isGuarded = false;
};

/// The start of an operand's record in the parameters, which a launch fills in.
struct OperandPlace {
    std::uint64_t address = 0;
    /// On trip t of a dispatch it has moved by `tripBytes` * (t & `tripMask`).
    std::int64_t tripBytes = 0;
    std::int64_t tripMask = 0;
};

/// A pass as the device takes it. Sizes, strides and constants are in the parameters, so one source serves many.
struct EncodedPass {
    struct Operand {
        int slot = Stage::Operand::noMemory;
        bool isWritten = false;
    };

    std::string source;
    std::vector<std::byte> parameters;
    std::size_t operandBytes = 0;
    std::vector<Operand> operands;
    std::int64_t groupSize = 0;
    std::int64_t groups = 0;
    std::int64_t work = 0;
};

EncodedPass encode(Pass pass, const Tuning& tuning);
std::string_view glslType(DType dtype);

} // namespace backstep::gpu
