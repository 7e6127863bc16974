#pragma once

#include "core/ops/Operator.h"

namespace backstep::onnx {

/// False for what speaks only of a recorded step, or only to training.
bool isExportable(const Operator& definition);
[[noreturn]] void refuseNode(const Node& node, std::string_view reason);
/// Refuses a graph that is half built, or has an operator or an attribute that ONNX cannot say.
void requireExportable(const Graph& graph);

} // namespace backstep::onnx
