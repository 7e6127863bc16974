#pragma once

#include "gpu/codegen/Program.h"

namespace backstep::gpu {

/// How the trips of a loop are spread over runs of its body's program.
struct LoopSchedule {
    /// What the program's bindings are.
    std::vector<LoopKernel::Operand> operands;
    std::optional<LoopKernel::Operand> condition;
    /// The most that one run may take. Above 1, the program is a single pass.
    std::int64_t tripsPerDispatch = 1;
};

struct LoopProgram {
    Program body;
    LoopSchedule schedule;
};

/// Takes the first of three ways that suits the body.
/// 1. Maps that pass values only element for element: each thread runs many trips of its own element.
/// 2. Small steps of any kind: one workgroup runs many trips, with a barrier after each step.
/// 3. Anything else: a dispatch for each pass on each trip.
/// Empty where shaders cannot do it.
std::optional<LoopProgram> lowerLoop(const LoopKernel& loop, const Tuning& tuning);

} // namespace backstep::gpu
