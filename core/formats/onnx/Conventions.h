#pragma once

#include "core/ir/Graph.h"

namespace backstep::onnx {

/// ONNX does not say what a gradient is, so the nodes take the convention of the framework that wrote the file.
/// `producer` is the file's `producer_name`.
void followProducer(Graph& graph, std::string_view producer);

} // namespace backstep::onnx
