#pragma once

#include "core/formats/onnx/export/Forms.h"

namespace backstep::onnx {

/// The rank of a node's results, or of their elements, from the ranks of its inputs alone.
std::optional<int> resultRank(const Node& node, const Forms& forms);

} // namespace backstep::onnx
