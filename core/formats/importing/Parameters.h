#pragma once

#include "core/ir/Graph.h"

/// ONNX and TensorFlow do not say which tensors are weights, so these rules do.
namespace backstep::importing {

/// What an initializer holds: a parameter if it is of floats.
Stored storedInitializer(const Tensor& tensor);
/// For the tensor of a Constant node. Empty for one that stays a literal.
std::optional<Stored> storedConstant(const Tensor& tensor);
/// Needs the parameters' names and uses.
void freezeRunningStatistics(Graph& graph);

} // namespace backstep::importing
