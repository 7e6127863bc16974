#pragma once

#include "core/diagnosis/Examination.h"

/// Closer looks at one place of the run, for a detector that the survey has made suspicious. They move the debuggee.
namespace backstep {

/// What one node adds to the gradient of one of its operands, on one trip.
struct Contribution {
    const Program::NodeInfo* node = nullptr;
    Slot operand = 0;
    Dims trips;
    /// Of the result that has the largest gradient.
    Summary incoming;
    Summary given;
    /// On the device.
    Tensor gradient;
};

/// From each operator that reads `slot` and has a gradient, the largest first. They are taken on `trips`, or without
/// those, and for an operator in a deeper loop, where the operator's own gradient is largest.
std::vector<Contribution> contributionsTo(Examination& examination, Slot slot, const std::optional<Dims>& trips);
/// The largest element of a contribution.
Element largestElementOf(Examination& examination, const Contribution& contribution);
/// On the host. Undefined if the run has no such tensor on those trips.
Tensor tensorOn(Examination& examination, Slot slot, DimsRef trips);
/// The norm of the difference of two host tensors. NaN unless they have one shape.
double distanceBetween(const Tensor& left, const Tensor& right);

/// Just after the node that computes `slot`. `trips` may go on into deeper loops.
Position positionOf(const Program& program, Slot slot, DimsRef trips, Pass pass);
/// The path of the module that a node belongs to, as its weights or its file name it. Empty if neither does.
std::string moduleOf(const Node& node);
/// "relu in encoder.layers.3", or "relu"
std::string operatorInModule(const Node& node);

} // namespace backstep
