#pragma once

#include "core/ir/Graph.h"

namespace backstep::onnx {

[[noreturn]] void refuseNode(const Node& node, std::string_view reason);
/// Refuses a graph that is half built, or has an operator or an attribute that ONNX cannot say.
void requireExportable(const Graph& graph);

} // namespace backstep::onnx
