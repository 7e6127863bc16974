#pragma once

#include "core/formats/onnx/export/Operators.h"

/// ONNX has no way to raise, so a check becomes a call of a function whose body reads an index out of range.
/// The call holds the message and its values, from which our importer makes the `raise` again.
namespace backstep::onnx {

Wires writeRaise(Operation& operation);
Wires writeRequireRange(Operation& operation);
/// For an operator that is `checked` or `in_place`: stops at a negative index, which ONNX would count from the end,
/// and warns of any other check.
void writeOperandCheck(const Operation& operation);

} // namespace backstep::onnx
