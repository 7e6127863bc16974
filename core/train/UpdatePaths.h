#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// The parameters that a step's forward pass writes, in the graph's order. An `update` node writes one, and so does a
/// `batch_normalization` in training mode that has it as a statistic, unless there is an `update` for it.
std::vector<Value*> writtenParameters(const Graph& graph);

/// The parameter that `value` is, or is an earlier write's result for. Null if there is none.
Value* parameterBehind(Value* value);

/// For each of `parameters`, adds an output to the graph with what it holds after all writes. Loops carry it, and
/// branches hand it out. No value of the graph changes.
std::vector<Value*> addOutputsForWrites(Graph& graph, const std::vector<Value*>& parameters);

} // namespace backstep
