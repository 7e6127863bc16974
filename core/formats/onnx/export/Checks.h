#pragma once

#include "core/formats/onnx/export/Operators.h"

/// ONNX has no way to raise, so a check becomes a call of a function whose body reads an index out of range.
/// The call holds the message and its values, from which our importer makes the `raise` again.
namespace backstep::onnx {

inline constexpr const char* checkLeftOut = "its check is left out, so the file does not stop where the model does";

Wires writeRaise(Operation& operation);
/// Stops where any element of `condition` holds.
void raiseWhere(const Emitter& emit, const Wire& condition, const std::string& message);
Wires writeRequireRange(Operation& operation);
/// For an operator that is `checked` or `in_place`: stops at a negative index, which ONNX would count from the end,
/// and warns of any other check.
void writeOperandCheck(const Operation& operation);

} // namespace backstep::onnx
