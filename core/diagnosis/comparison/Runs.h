#pragma once

#include "core/diagnosis/comparison/Comparison.h"

namespace backstep {

/// For one model on two devices or in two float types, so that both graphs have the same nodes and ids. Runs the
/// sessions from their starts through both passes, and compares each value and gradient on each trip. Fails if both
/// runs fail alike.
Comparison compareRuns(Session& first, Session& second, const ComparisonOptions& options = {});

} // namespace backstep
