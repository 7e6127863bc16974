#pragma once

#include "core/diagnosis/Examination.h"
#include "core/diagnosis/NodeStepper.h"
#include "core/diagnosis/reference/Widening.h"

namespace backstep {

/// A value, or its gradient, in the model's own types and in float64. Both tensors are on the host.
struct Twins {
    const Value* value = nullptr;
    Tensor own;
    Tensor wide;
};

/// One node that computes, as it has just run in both.
struct TwinStep {
    const Engine& engine;
    const Program::NodeInfo& node;
    Position position;
    /// Going backwards, these are the gradients of its results, and those that its inputs had gathered so far.
    std::vector<Twins> operands;
    /// Going backwards, the gradients of its inputs.
    std::vector<Twins> results;
    /// Its inputs as the machine in the model's own types held them. Going backwards, some have no elements.
    std::vector<Tensor> arguments;

    const Node& subject() const { return *node.node; }
    Pass pass() const { return position.localPass(); }
};

/// Runs the examined model and `wide`, which has the same positions, side by side and a node at a time, to the end of
/// `lastPass`. Where one makes more trips or takes another branch, the other waits. Gives the model's own dtypes.
ValueDTypes runInLockstep(Examination& examination, const Project& wide, Pass lastPass,
                          const std::function<void(const TwinStep&)>& visit);

} // namespace backstep
