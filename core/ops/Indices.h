#pragma once

#include "core/ops/Family.h"

/// Reading and writing at int64 indices.
namespace backstep::ops {

/// x[..., indices, ...], with the indices flattened.
Expr take(Expr x, int axis, Expr indices);
/// `x` with `values` written where `take` reads.
Expr put(Expr x, int axis, Expr indices, Expr values, Combine combine);
/// How the attribute `reduction` says to write into the first operand.
Combine combinationOf(const Call& call);
/// A list of the row-major positions in `sizes` of the tuples along the last axis of `indices`.
Expr flatPositions(Expr indices, DimsRef sizes);
/// The indices of the elements that are not 0, a row per axis.
Expr nonZero(Expr x);

} // namespace backstep::ops
