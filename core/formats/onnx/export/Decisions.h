#pragma once

#include "core/formats/onnx/export/Forms.h"

namespace backstep::onnx {

/// The branch that an `if` always takes, where it tests only dtypes and ranks. A file fixes those, and would not be
/// valid with the other branch in it. Null for any other `if`.
const Block* settledBranch(const Node& node, const Forms& forms);

} // namespace backstep::onnx
