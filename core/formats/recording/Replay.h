#pragma once

#include "core/ir/Graph.h"

namespace backstep::recorded {

/// A call that Backstep cannot compute, with what the framework gave it and got from it (core/ops/Recorded.h).
struct Replay {
    /// Appends a recorded tensor to a block. It is empty where the recording has none.
    using Constant = std::function<Value*(Block*)>;

    struct Operand {
        Value* value = nullptr;
        bool isDifferentiated = false;
        Constant contents;
        Constant gradient;
    };
    struct Result {
        Layout layout;
        Constant contents;
        Constant gradient;
    };

    std::string name;
    double tolerance = 0;
    /// Whether the results depend only on the operands that have contents.
    bool isGuarded = true;
    /// Whether the framework's backward pass went through the call.
    bool hasGradients = false;
    std::vector<Operand> operands;
    std::vector<Result> results;
};

/// A `replayed` node, within a `custom_gradient` if a gradient may pass it. Returns its results.
std::vector<Value*> appendReplay(Block* block, const Provenance& provenance, const Replay& replay);

/// A node that refuses the run which reaches it, for what could not be imported.
void appendRefusal(Block* block, const Provenance& provenance, std::string message);
/// Fills the backward block of a `custom_gradient` with a refusal, for a gradient that the framework did not compute.
void refuseGradient(const Node& node, std::string_view subject);

} // namespace backstep::recorded
