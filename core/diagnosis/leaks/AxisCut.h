#pragma once

#include "core/runtime/history/Run.h"

namespace backstep {

/// An experiment on one axis of an input: the positions beyond one are changed, and nothing up to it may move.
struct AxisCut {
    Slot input = 0;
    int axis = 0;
    std::int64_t length = 0;
    /// Whether positions count from the end, so that the earlier ones are those beyond.
    bool isReversed = false;
    /// How many positions stay as they are.
    std::int64_t kept = 1;

    /// A position's number in the order of the cut, from 1.
    std::int64_t numberOf(std::int64_t position) const { return isReversed ? length - position : position + 1; }
    /// The position that is kept next to the changed ones.
    std::int64_t lastKept() const { return isReversed ? length - kept : kept - 1; }
    /// The number of the position of the row-major `element` along one axis of a tensor.
    std::int64_t numberAt(std::int64_t element, DimsRef sizes, int along) const;

    /// The same run as `original`, but for the changed positions. These take other values from the same input, so that
    /// token ids stay ids and probabilities stay positive.
    std::unique_ptr<Run> alteredRun(const Run& original) const;
    /// The first of the row-major `elements` of a tensor that lies at a kept position along one of its axes.
    std::optional<std::int64_t> firstKept(DimsRef elements, DimsRef sizes, int along) const;
};

/// The row-major positions at which two host tensors of one shape differ by more than rounding. A fast convolution, or
/// a maximum that is subtracted and cancels, lets the changed positions round the others differently.
Dims changedElements(const Tensor& original, const Tensor& altered);

} // namespace backstep
