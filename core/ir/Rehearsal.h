#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// A model and its inputs in another float type, to see how it would fare there.
struct Rehearsal {
    /// A clone with the same ids and names. A number that the type cannot hold stays as it is, and gets a `cast` node,
    /// so that its overflow happens in the run and can be blamed.
    std::unique_ptr<Graph> graph;
    NamedTensors inputs;
    /// About constants that became 0, as an epsilon may.
    std::vector<std::string> notices;

    static Rehearsal in(DType dtype, const Graph& original, const NamedTensors& inputs);
};

} // namespace backstep
