#pragma once

#include "core/ir/Graph.h"
#include "core/runtime/RunOptions.h"

namespace backstep {

struct PlannedKernel {
    /// "matmul [32,128] x [128,512], then add, tanh"
    std::string description;
    /// Whose work it does, all or in part, in order. A node that is only a view or a constant has no kernel.
    std::vector<NodeId> nodes;
};

struct PlanSection {
    /// "steps, on every trip"
    std::string title;
    bool isBackward = false;
    std::vector<PlannedKernel> kernels;
};

/// The kernels that `run`, or else `grad`, launches on the device. It runs the model to find out, since plans
/// depend on shapes; where a block had several plans, this is the last.
std::vector<PlanSection> reportPlans(std::shared_ptr<const Graph> graph, const NamedTensors& inputs,
                                     std::shared_ptr<Device> device, const RunOptions& options, bool withGradient);

} // namespace backstep
