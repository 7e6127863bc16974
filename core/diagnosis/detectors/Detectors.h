#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

// For a run that could not go on. Each also gives the origins of any NaN or Inf that led to the stop.

/// The debuggee is in the loop's predicate, past the limit, or at the start of its body with the values `stalled`.
std::vector<Finding> describeRunaway(Debuggee& debuggee, const std::optional<std::vector<Slot>>& stalled);
std::vector<Finding> describeFailure(Debuggee& debuggee, const Run::Failure& failure);

// For a run that has ended. Each adds findings and notes, and has a row in the table of Diagnosis.cpp.

void findNonFinite(Examination& examination);
/// For each loop, the carried gradient that explodes most and the one that vanishes most.
void findTrends(Examination& examination);
/// The parameters that get no gradient, or only zeros, by the graph's structure.
void findDisconnections(Examination& examination);

} // namespace backstep
