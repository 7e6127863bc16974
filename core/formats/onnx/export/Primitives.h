#pragma once

#include "core/formats/onnx/export/Emitter.h"

namespace backstep::onnx {

/// Traces the emitter's node and writes its primitives, so any operator can be exported with no code of its own.
/// The results are in the dtypes that hold those of the node.
Wires writeThroughPrimitives(const Emitter& emit, const Wires& inputs, const Forms& forms);

} // namespace backstep::onnx
