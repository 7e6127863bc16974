#include "core/ops/matrices/Elimination.h"

#include "core/ops/Composites.h"
#include "core/primitives/Routine.h"

namespace backstep::ops {
namespace {

/// `x` and an index of its rows, which are broadcast to one shape.
std::pair<Expr, Expr> withRowIndex(Expr x, Expr rows)
{
    const Expr index = unsqueeze(rows, -1);
    const Dims sizes = broadcastSizes(x.sizes(), index.sizes());
    return {broadcast(x, sizes), broadcast(index, sizes)};
}

} // namespace

Expr solveTriangular(Expr a, Triangle part, Expr b)
{
    const Routine routine{Routine::Kind::TriangularSolve,
                          {matrixSizes(a), matrixSizes(b)},
                          {matrixSizes(b)},
                          {part.isUpper, part.hasUnitDiagonal}};
    return withGradient(
        prim::callRoutine(routine, {a, b}, a.dtype()).front(), {a, b}, [a, part](Expr gradient, Expr x) {
            const Expr ofB = solveTriangular(transposedMatrices(a), part.transposed(), gradient);
            const Expr depth = part.isUpper ? heightAboveDiagonal(a) : -heightAboveDiagonal(a);
            return Exprs{select(depth >= (part.hasUnitDiagonal ? 1 : 0), -matmul(ofB, transposedMatrices(x)), 0), ofB};
        });
}

Expr solveTriangularFromRight(Expr a, Triangle part, Expr b)
{
    return transposedMatrices(solveTriangular(transposedMatrices(a), part.transposed(), transposedMatrices(b)));
}

LuFactors LuFactors::of(Expr a)
{
    const Routine routine{Routine::Kind::Lu, {matrixSizes(a)}, {matrixSizes(a), {diagonalLength(a)}}};
    const Exprs results = prim::callRoutine(routine, {a}, a.dtype());
    return {results[0], results[1]};
}

Expr LuFactors::rowOrder() const
{
    return prim::callRoutine({Routine::Kind::RowOrder, {{pivots.size(-1)}}, {{both.size(-2)}}}, {pivots}, DType::Int64)
        .front();
}

Expr LuFactors::withRowsInOrder(Expr x) const
{
    const auto [rows, index] = withRowIndex(x, rowOrder());
    return gather(rows, -2, index);
}

Expr LuFactors::withOrderUndone(Expr x) const
{
    const auto [rows, index] = withRowIndex(x, rowOrder());
    return scatter(zerosLike(rows), -2, index, rows);
}

Expr LuFactors::lower() const
{
    const Expr left = slice(both, -1, 0, diagonalLength(both));
    return strictLowerTriangle(left) + identityMatrix(left, left.size(-2), left.size(-1));
}

Expr LuFactors::upper() const
{
    return upperTriangle(slice(both, -2, 0, diagonalLength(both)));
}

Expr LuFactors::solve(Expr b, bool transposes) const
{
    if (!transposes)
        return solveTriangular(both, upperPart, solveTriangular(both, unitLowerPart, withRowsInOrder(b)));
    const Expr flipped = transposedMatrices(both);
    return withOrderUndone(
        solveTriangular(flipped, unitLowerPart.transposed(), solveTriangular(flipped, lowerPart, b)));
}

Expr LuFactors::solveAs(Expr a, Expr b, bool transposes) const
{
    return withGradient(solve(detach(b), transposes), {a, b}, [factors = *this, a, transposes](Expr gradient, Expr x) {
        const Expr ofB = factors.solveAs(a, gradient, !transposes);
        return Exprs{-(transposes ? matmul(x, transposedMatrices(ofB)) : matmul(ofB, transposedMatrices(x))), ofB};
    });
}

} // namespace backstep::ops
