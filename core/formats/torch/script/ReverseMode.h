#pragma once

#include "core/formats/torch/aten/Emitter.h"

#include <map>

/// Reverse mode as a rewriting of the graph, for a model that takes a gradient itself.
namespace backstep::script {

/// An entry for each value that depends on what is varied. It is null while no gradient has reached the value.
using Gradients = std::map<Value*, Value*>;

/// The values that a gradient can pass to from the outputs of `node`.
std::vector<Value*> differentiatedOperands(const Node& node);
void addGradient(const aten::Builder& builder, Gradients& gradients, Value* value, Value* term);
/// Enters in `gradients` the outputs of those `nodes` that depend on a value in it. The nodes are in the order of the
/// run.
void markDependants(ArrayRef<Node*> nodes, Gradients& gradients);
/// Appends the nodes that take `gradients` back through `nodes`. A frame is computed again inside its gradient, and a
/// loop keeps what it carried for that. Throws `aten::Unsupported` for a node that it cannot pass.
void backpropagate(const aten::Builder& builder, ArrayRef<Node*> nodes, Gradients& gradients);

} // namespace backstep::script
