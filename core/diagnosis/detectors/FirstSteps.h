#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

/// An experiment: trains a copy of the model for a few steps, and gives those of the `stuck` parameters whose gradient
/// is still zero. A loss of many elements is summed with random weights, since the plain sum of a normalised output is
/// constant. Empty if the copy cannot be run, as when a recording has results that hold only for its own operands.
std::optional<std::set<Slot>> stuckAfterFirstSteps(Examination& examination, std::set<Slot> stuck);

} // namespace backstep
