#pragma once

#include "core/ir/Graph.h"

namespace backstep::onnx {

/// Removes the slices inside loops that take everything. PyTorch writes one for the colon of `x[:, t]`, and
/// showing its gradient would cost the whole of `x` on every trip.
void removeWholeSlices(Graph& graph);

} // namespace backstep::onnx
