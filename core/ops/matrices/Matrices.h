#pragma once

#include "core/ops/Family.h"

/// Tensor code on batches of matrices, which lie along the last two axes.
namespace backstep::ops {

// These check an operand, and give it back.
Expr floatMatrices(Expr a, std::string_view what);
Expr squareMatrices(Expr a, std::string_view what);
/// The operand `x` of a call that reads one triangle, which is the lower one of what this gives. The attribute `upper`
/// says which it is of `x`.
Expr symmetricOperand(const Call& call);

Dims batchSizes(Expr a);
Dims matrixSizes(Expr a);
/// The smaller of the numbers of rows and of columns.
std::int64_t diagonalLength(Expr a);
/// The gap between 1 and the next number of the type that `a` is computed in.
double epsilonOf(Expr a);

Expr transposedMatrices(Expr a);
/// One matrix, with the dtype of `like`.
Expr identityMatrix(Expr like, std::int64_t rows, std::int64_t columns);
/// How far each element lies above the diagonal, in a shape that broadcasts to that of `a`.
Expr heightAboveDiagonal(Expr a);
// These keep the diagonal, and the `strict` ones do not. The rest becomes 0.
Expr lowerTriangle(Expr a);
Expr upperTriangle(Expr a);
Expr strictLowerTriangle(Expr a);
Expr strictUpperTriangle(Expr a);
/// The symmetric matrices that have the lower triangle of `a`.
Expr mirroredLowerTriangle(Expr a);
Expr diagonalElements(Expr a);

// A complex matrix acts on the parts of a vector, one above the other, as a real matrix of twice its size does. These
// leave what is real as it is.
Expr asRealMatrices(Expr a);
Expr asStackedParts(Expr x);
/// Undoes `asStackedParts` for what has the dtype of `like`.
Expr fromStackedParts(Expr stacked, Expr like);
/// Undoes `asRealMatrices` likewise.
Expr fromRealMatrices(Expr real, Expr like);

/// The right side `b` of a system with the matrices `a`, as matrices.
struct RightSides {
    /// If `mayBeVectors`, `b` holds vectors where it has one axis, or the shape of `a` without its last.
    RightSides(Expr a, Expr b, bool mayBeVectors);

    /// The solutions for `matrices`, in the form that `b` came in.
    Expr asGiven(Expr solutions) const { return areVectors ? squeeze(solutions, -1) : solutions; }

    bool areVectors;
    Expr matrices;
};

void addDecompositions(Family family);
void addLeastSquares(Family family);

} // namespace backstep::ops
