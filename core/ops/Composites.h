#pragma once

#include "core/ops/Family.h"

/// Tensor code that several families share.
namespace backstep::ops {

Dims withSize(Dims sizes, int axis, std::int64_t size);
Dims joined(DimsRef first, DimsRef second, DimsRef third = {});
/// first, first + 1, ..., last - 1
Dims axisRange(int first, int last);

/// `x`, of rank 1, lying along `axis` of a tensor of rank `rank`.
Expr alongAxis(Expr x, int axis, int rank);
/// Each element's index along `axis`, in a shape that broadcasts to that of `x`.
Expr positionsAlong(Expr x, int axis);
/// Drops `axes`, which are normalized and have size 1.
Expr withoutAxes(Expr x, DimsRef axes);
/// `x` with `before` and `after` copies of the scalar `value` around `axis`.
Expr padWith(Expr x, int axis, std::int64_t before, std::int64_t after, Expr value);

Expr clamp(Expr x, double low, double high);
/// The remainder with the sign of the divisor.
Expr floorMod(Expr a, Expr b);
/// a * b, and 0 where b is, even if a is NaN or Inf.
Expr productUnlessZero(Expr a, Expr b);
Expr mean(Expr x, DimsRef axes);
/// 1 / sqrt(x)
Expr inverseRoot(Expr x);
Expr euclideanNorm(Expr x, DimsRef axes);
Expr logSoftmax(Expr x, int axis);

/// The first result of another operator.
Expr applied(std::string_view op, const Exprs& inputs, const Attributes& attributes = {});

/// `result`, a function of `x` alone, with a gradient of its own.
Expr withGradientOf(Expr x, Expr result, std::function<Expr(Expr gradient, Expr result)> rule);

} // namespace backstep::ops
