#pragma once

#include "core/jit/Plan.h"
#include "core/runtime/program/Program.h"

namespace backstep {

class Machine;

/// A straight run of nodes as one plan, with the slots that it reads and writes.
struct Segment {
    struct Argument {
        enum class Source : std::uint8_t { Value, Gradient, RandomKey };

        Source source = Source::Value;
        /// For a random key, the node's index.
        Slot slot = 0;
        /// The machine gives up its own hold, so that the plan may write into it.
        bool isConsumed = false;
    };

    /// The gap that it leads to.
    int destination = 0;
    std::vector<Argument> arguments;
    /// Values going forwards, gradients going backwards.
    std::vector<Slot> results;
    std::unique_ptr<Plan> plan;

    /// Forwards: what the backward pass will read, and the shapes of values that are never stored.
    std::vector<Slot> kept;
    std::vector<std::pair<Slot, Tensor>> shapes;
    /// Backwards: the gradients that it was traced without.
    std::vector<Slot> absent;
};

/// From the machine's position towards the gap `limit`, ending early before a node that cannot be
/// traced yet. If that is the first, it fails.
Segment traceForward(const Machine& machine, int limit);
Segment traceBackward(const Machine& machine, int limit);

} // namespace backstep
