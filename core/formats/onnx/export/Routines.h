#pragma once

#include "core/formats/onnx/export/Emitter.h"
#include "core/primitives/Routine.h"

namespace backstep::onnx {

/// Gives a wire whose elements, in order, are the results of each entry. ONNX has no linear algebra, so an elimination
/// becomes a Loop over its steps, and any other routine is refused.
Wire writeRoutine(const Emitter& emit, const Routine& routine, const Wires& operands);

} // namespace backstep::onnx
