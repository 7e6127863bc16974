#pragma once

#include "core/ops/Family.h"

/// Reading a tensor between its elements, at coordinates that are data.
namespace backstep::ops {

/// The elements along one axis that each sample is made of. All are [batch, tap, samples...], or broadcast to it.
struct Taps {
    /// Whole numbers, in the dtype of the coordinates. One outside the axis reads 0.
    Expr positions;
    Expr weights;
};

// Of coordinates [batch, 1, samples...].
Taps nearestTaps(Expr coordinates);
Taps linearTaps(Expr coordinates);
Taps cubicTaps(Expr coordinates);

/// [batch, channels, tap, samples...]: the weighted elements of `x`, which is [batch, channels, spatial...], for each
/// way to choose a tap on every spatial axis. Their sum is the interpolation.
Expr weightedTaps(Expr x, ArrayRef<Taps> byAxis);

/// 0, 1, ..., count - 1 in the dtype of `other`, along `axis` of a tensor of its rank.
Expr countingLike(Expr other, int axis, std::int64_t count);
/// `indices` for an axis of `size`, on which a negative one is a fault and must not count from the end.
Expr fromTheFront(Expr indices, std::int64_t size, std::string_view what = "the index");

} // namespace backstep::ops
