#pragma once

#include <string>
#include <vector>

namespace backstep::onnx {

/// The opset whose inputs, attributes and defaults our operators have.
inline constexpr int newestOpset = 29;

/// "ScatterND" and "scatter_nd" both give "scatternd".
std::string bareLetters(std::string_view name);
/// The names of the operators in ONNX's own domain up to that opset, and of the optimisers in its training domain.
std::vector<std::string> standardOperators();

/// Whether the importer has the operator, in the newest opset.
bool isImported(std::string_view op);
/// The name of the one operator of ours that it becomes. Empty if it becomes several, or is not imported.
std::string_view counterpartOf(std::string_view op);

} // namespace backstep::onnx
