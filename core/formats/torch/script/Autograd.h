#pragma once

#include "core/formats/torch/script/Context.h"

/// `torch.autograd.grad` inside a model. How its outputs depend on its inputs is known only once the loops around it
/// are complete, so the call leaves a node in its place, which is then turned into a named block.
namespace backstep::script {

/// Gives a list with a gradient for each input.
Symbol callAutogradGrad(Context& context, const aten::Invocation& call);
/// A call that cannot be expanded stays, as a node that stops a run with the reason.
void expandAutogradCalls(Graph& graph, Names& names);

} // namespace backstep::script
