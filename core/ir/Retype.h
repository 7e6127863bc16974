#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// A clone, with the same ids and names, that computes in float64 wherever `graph` does in float32:
/// literals, stored tensors, dtype attributes and declared types.
std::unique_ptr<Graph> widenedToFloat64(const Graph& graph);
/// The inputs for such a clone.
NamedTensors widenedToFloat64(NamedTensors tensors);

} // namespace backstep
