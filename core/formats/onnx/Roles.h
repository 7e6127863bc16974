#pragma once

#include "core/formats/onnx/Definitions.h"

namespace backstep::onnx {

/// The roles of those float initializers whose exporter has left a sign of what they were. That tells a learned scalar
/// from a literal, and a buffer from a weight. `signature` is what PyTorch's dynamo exporter records, or empty.
std::map<std::string, Role, std::less<>> rolesByExporter(const GraphDef& graph, std::string_view producer,
                                                         std::string_view signature);

/// PyTorch's TorchScript exporter stores equal weights once, as it does all the zero biases of a fresh model, and makes
/// the others with Identity nodes. They are weights of their own, which training must not tie. Truly tied ones have no
/// such node.
void separateEqualWeights(GraphDef& graph);

} // namespace backstep::onnx
