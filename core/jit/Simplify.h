#pragma once

#include "core/primitives/Trace.h"

namespace backstep {

/// Rewrites what `results` need, in place: work that is done twice is shared, constant scalars are folded, and
/// slices that are added side by side to zeros are joined. Gives the instructions that hold the results now.
/// Only the sign of a zero may change. Gradients cannot be taken afterwards.
std::vector<int> simplify(prim::Trace& trace, ArrayRef<int> results);

} // namespace backstep
