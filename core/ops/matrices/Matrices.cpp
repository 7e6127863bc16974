#include "core/ops/matrices/Matrices.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Complex.h"

#include <limits>

namespace backstep::ops {

Expr floatMatrices(Expr a, std::string_view what)
{
    requireFloat(a, what);
    requireRankAtLeast(a, 2, what);
    return a;
}

Expr squareMatrices(Expr a, std::string_view what)
{
    if (floatMatrices(a, what).size(-1) != a.size(-2))
        fail("'{}' must hold square matrices, but is {}", what, typeOf(a));
    return a;
}

Expr symmetricOperand(const Call& call)
{
    const Expr x = squareMatrices(call.input(0), "x");
    return call.flag("upper") ? transposedMatrices(x) : x;
}

Dims batchSizes(Expr a)
{
    return DimsRef(a.sizes()).slice(0, a.rank() - 2).vec();
}

Dims matrixSizes(Expr a)
{
    return {a.size(-2), a.size(-1)};
}

std::int64_t diagonalLength(Expr a)
{
    return std::min(a.size(-2), a.size(-1));
}

double epsilonOf(Expr a)
{
    return a.dtype() == DType::Float64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
}

Expr transposedMatrices(Expr a)
{
    return swapAxes(a, -1, -2);
}

Expr identityMatrix(Expr like, std::int64_t rows, std::int64_t columns)
{
    return cast(equal(iota(like.trace(), {rows, 1}), iota(like.trace(), {columns})), like.dtype());
}

Expr heightAboveDiagonal(Expr a)
{
    return iota(a.trace(), {a.size(-1)}) - iota(a.trace(), {a.size(-2), 1});
}

Expr lowerTriangle(Expr a)
{
    return select(heightAboveDiagonal(a) <= 0, a, 0);
}

Expr upperTriangle(Expr a)
{
    return select(heightAboveDiagonal(a) >= 0, a, 0);
}

Expr strictLowerTriangle(Expr a)
{
    return select(heightAboveDiagonal(a) < 0, a, 0);
}

Expr strictUpperTriangle(Expr a)
{
    return select(heightAboveDiagonal(a) > 0, a, 0);
}

Expr mirroredLowerTriangle(Expr a)
{
    return select(heightAboveDiagonal(a) <= 0, a, transposedMatrices(a));
}

Expr diagonalElements(Expr a)
{
    const Expr flat = reshape(a, joined(batchSizes(a), {a.size(-2) * a.size(-1)}));
    return slice(flat, -1, 0, diagonalLength(a), a.size(-1) + 1);
}

Expr asRealMatrices(Expr a)
{
    return isComplex(a.dtype()) ? prim::concat({asStackedParts(a), asStackedParts(turnedLeft(a))}, -1) : a;
}

Expr asStackedParts(Expr x)
{
    return isComplex(x.dtype()) ? prim::concat({realPart(x), imaginaryPart(x)}, -2) : x;
}

Expr fromStackedParts(Expr stacked, Expr like)
{
    const std::int64_t rows = stacked.size(-2) / 2;
    return isComplex(like.dtype()) ? makeComplex(slice(stacked, -2, 0, rows), slice(stacked, -2, rows, rows)) : stacked;
}

Expr fromRealMatrices(Expr real, Expr like)
{
    return fromStackedParts(slice(real, -1, 0, like.size(-1)), like);
}

RightSides::RightSides(Expr a, Expr b, bool mayBeVectors)
    : areVectors(mayBeVectors && (b.rank() == 1 || b.sizes() == joined(batchSizes(a), {a.size(-2)}))),
      matrices(areVectors ? unsqueeze(b, -1) : b)
{
    if (matrices.rank() < 2 || matrices.size(-2) != a.size(-2))
        fail("cannot solve {} for {}: the numbers of rows differ", typeOf(a), typeOf(b));
}

} // namespace backstep::ops
