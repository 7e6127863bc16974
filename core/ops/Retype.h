#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// What floats of the type `from` become. Complex numbers stay complex, and have no half precision.
DType retypedFloat(DType from, DType dtype);

/// A tensor of floats in the float type `dtype`, and any other as it is.
Tensor retypedFloats(const Tensor& tensor, DType dtype);
/// Of its declared type, and of what it stores.
void retypeFloats(Value& value, DType dtype);
/// Makes literals, dtype attributes and declared types of the other float type `dtype`, in the node and its blocks.
void retypeFloats(Node& node, DType dtype);
/// The same for every node, and for the inputs and what they store.
void retypeFloats(Graph& graph, DType dtype);
NamedTensors retypedFloats(NamedTensors tensors, DType dtype);

/// A clone, with the same ids and names, that computes in float64 wherever `graph` does in float32:
/// literals, stored tensors, dtype attributes and declared types.
std::unique_ptr<Graph> widenedToFloat64(const Graph& graph);
/// The inputs for such a clone.
NamedTensors widenedToFloat64(NamedTensors tensors);

} // namespace backstep
