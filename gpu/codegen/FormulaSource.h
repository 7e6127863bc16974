#pragma once

#include "core/jit/Kernel.h"

#include <map>

namespace backstep::gpu {

/// A formula as GLSL statements that leave step N in the variable `vN`. They find the element through
/// the indices `outer` and, in a reduction, `inner`.
struct FormulaSource {
    std::string statements;
    std::vector<std::uint64_t> constants;
    /// If so, the operand after the inputs must have row-major strides, which give the position.
    bool usesIota = false;
    bool usesFloat64 = false;
    bool canFault = false;
    /// False where it has a function that shaders have in float32 only.
    bool isSupported = true;
    std::int64_t work = 0;
    /// The most that its own loops take for one element.
    std::int64_t loopIterations = 0;

    /// An input that has a name in `variables` is in that variable, and is not loaded.
    static FormulaSource of(const Formula& formula, bool hasInnerIndex, const std::map<int, std::string>& variables);
};

ScalarOp inputStep(DType dtype, int input);
/// The bits of a Constant step, as `loadConstant` reads them.
std::uint64_t constantBits(const ScalarOp& constant);

} // namespace backstep::gpu
