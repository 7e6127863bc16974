#pragma once

#include "core/ir/Graph.h"

namespace backstep::onnx {

/// A clone with `cast` nodes in place of what the attributes `autocast` and `fused` say, or null if they say nothing
/// for these types, which are by value id.
std::unique_ptr<Graph> withRoundingsSpelledOut(const Graph& graph, const std::vector<Type>& types);

} // namespace backstep::onnx
