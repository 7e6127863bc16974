#pragma once

#include "core/ir/Lint.h"
#include "core/jit/Device.h"

namespace backstep {

struct Inference {
    /// By value id: the type for the given inputs, merged over trips and branches.
    std::vector<Type> types;
    /// By node id, for loops whose trip count does not depend on float data.
    std::map<NodeId, std::int64_t> tripCounts;
    /// Unwired inputs, unknown operators, and shapes that do not fit.
    std::vector<Problem> problems;
};

/// Runs the operators on shapes alone. Works on unfinished graphs, and where inputs are left out.
Inference inferTypes(const Graph& graph, const NamedTensors& inputs, Device& host);

} // namespace backstep
