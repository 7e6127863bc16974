#pragma once

#include "core/ir/Graph.h"

#include <set>

/// Edits that compute some nodes in another float type than the rest, with casts between the two parts.
namespace backstep {

/// The dtypes of tensors before the edit. A value that is left out gets no cast.
using ValueDTypes = std::map<ValueId, DType>;

/// The values that a frame defines from this use. None for a custom gradient, whose two blocks agree on their types.
std::vector<Value*> valuesDefinedFrom(const Use& use);

/// Computes the `chosen` nodes, and those inside them, in the type `wide`. Their results stay wide where they are
/// carried by a loop or given out by a frame or the graph, and are rounded where another node reads them. `wideInputs`
/// are inputs of the graph that the caller has made wide.
void widenNodes(Graph& graph, const std::set<NodeId>& chosen, DType wide, const ValueDTypes& dtypes,
                const std::set<ValueId>& wideInputs = {});

/// In `wide`, which is `original` in float64, computes `nodes` as `original` does. So only their rounding is left.
void narrowNodes(Graph& wide, const Graph& original, const std::set<NodeId>& nodes, const ValueDTypes& dtypes);

} // namespace backstep
