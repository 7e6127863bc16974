#pragma once

#include "core/ir/Graph.h"

namespace backstep::onnx {

/// Turns each `custom_gradient` into a `call` of its forward block, with the same names.
void keepOnlyForwardBlocks(Graph& graph);

} // namespace backstep::onnx
