#pragma once

#include "core/formats/onnx/export/Emitter.h"
#include "core/primitives/Primitive.h"

namespace backstep::onnx {

/// Any elementwise primitive but Iota. `dtype` is that of the result, and like those of the operands it is not narrow.
Wire writeElementwise(const Emitter& emit, Primitive primitive, const Wires& operands, DType dtype);

} // namespace backstep::onnx
