#pragma once

#include "core/ops/matrices/Matrices.h"

/// Triangular systems and LU factors. Their gradients can be differentiated again.
namespace backstep::ops {

/// Which part of a matrix is read.
struct Triangle {
    bool isUpper = false;
    /// Whether the diagonal counts as ones, whatever it holds.
    bool hasUnitDiagonal = false;

    Triangle transposed() const { return {!isUpper, hasUnitDiagonal}; }
};

inline constexpr Triangle lowerPart{false, false};
inline constexpr Triangle upperPart{true, false};
inline constexpr Triangle unitLowerPart{false, true};

/// The x for which `a` @ x = `b`.
Expr solveTriangular(Expr a, Triangle part, Expr b);
/// The x for which x @ `a` = `b`.
Expr solveTriangularFromRight(Expr a, Triangle part, Expr b);

/// The rows of a matrix, taken in some order, are L @ U.
struct LuFactors {
    /// With no gradient.
    static LuFactors of(Expr a);

    /// That order.
    Expr rowOrder() const;
    Expr withRowsInOrder(Expr x) const;
    Expr withOrderUndone(Expr x) const;
    /// L and U, as wide and as high as the diagonal is long.
    Expr lower() const;
    Expr upper() const;
    /// The x for which the matrix, or its transpose, times x is `b`. The gradient goes to `b` and `both`.
    Expr solve(Expr b, bool transposes) const;
    /// The same with the gradient going to `b` and `a`, the matrix that was factored.
    Expr solveAs(Expr a, Expr b, bool transposes) const;

    /// U, and below it L without its diagonal of ones.
    Expr both;
    /// The row that each step exchanged with its own, from 0, in the dtype of `both`.
    Expr pivots;
};

} // namespace backstep::ops
