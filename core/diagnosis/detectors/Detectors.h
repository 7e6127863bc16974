#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

// For a run that could not go on. Each also gives the origins of any NaN or Inf that led to the stop.

/// The debuggee is in the loop's predicate, past the limit, or at the start of its body with the values `stalled`.
std::vector<Finding> describeRunaway(Debuggee& debuggee, const std::optional<std::vector<Slot>>& stalled);
std::vector<Finding> describeFailure(Debuggee& debuggee, const Run::Failure& failure);

// For a run that has ended. Each adds findings and notes, and has a row in the table of Diagnosis.cpp.

void findNonFinite(Examination& examination);
/// For each promise of the options, the first node that breaks it.
void findLeaks(Examination& examination);
/// For each loop, the carried gradient that explodes most and the one that vanishes most.
void findTrends(Examination& examination);
/// The largest growth and the largest decay of the gradient from layer to layer.
void findDepthTrends(Examination& examination);
/// The nodes that multiply the gradient by six decades on its way to a parameter.
void findSpikes(Examination& examination);
/// The parameters whose gradient is zero for the values that the run has, and stays so when the others learn.
void findZeroGradients(Examination& examination);
/// A prediction and a target of different ranks, so that the loss compares every pair.
void findBroadcasts(Examination& examination);
/// A softmax or a sigmoid before a loss that applies its own.
void findDoubleActivations(Examination& examination);
/// The node whose rounding takes an output or a parameter's gradient far from its value in float64.
void findLostPrecision(Examination& examination);
/// The parameters that get no gradient, or only zeros, by the graph's structure.
void findDisconnections(Examination& examination);

} // namespace backstep
