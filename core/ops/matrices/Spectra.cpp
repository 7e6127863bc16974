#include "core/ops/matrices/Spectra.h"

#include "core/ops/Composites.h"
#include "core/primitives/Routine.h"

namespace backstep::ops {
namespace {

/// Element [i, j] is values[j] - values[i], and the diagonal is 1.
Expr gapsBetween(Expr values, Expr like)
{
    return select(equal(heightAboveDiagonal(like), 0), 1, unsqueeze(values, -2) - unsqueeze(values, -1));
}

/// The skew part of `x`, doubled, and divided by the gaps.
Expr skewOverGaps(Expr x, Expr values, Convention convention)
{
    constexpr double tensorFlowDamping = 1e-20;
    const Expr skew = x - transposedMatrices(x);
    const Expr gaps = gapsBetween(values, x);
    return convention == Convention::TensorFlow ? skew * (gaps / (gaps * gaps + tensorFlowDamping)) : skew / gaps;
}

/// What the gradient of `u` gives the matrix. That of `vt` gives its transpose the same.
Expr throughLeftVectors(const Svd& svd, Expr gradient, Convention convention)
{
    const Expr values = unsqueeze(svd.values, -2);
    const Expr within = matmul(transposedMatrices(svd.u), gradient);
    Expr turned = matmul(svd.u, skewOverGaps(within, svd.values * svd.values, convention) * values);
    if (svd.u.size(-2) > svd.u.size(-1))
        turned = turned + (gradient - matmul(svd.u, within)) / values;
    return matmul(turned, svd.vt);
}

} // namespace

Svd Svd::of(Expr a, bool isFull, Convention convention)
{
    const std::int64_t rows = a.size(-2);
    const std::int64_t columns = a.size(-1);
    const std::int64_t count = diagonalLength(a);
    const Routine routine{Routine::Kind::Svd,
                          {matrixSizes(a)},
                          {{count}, {rows, isFull ? rows : count}, {isFull ? columns : count, columns}}};
    const auto rule = [count, convention](int position, Expr gradient, const Exprs& results) {
        const Svd thin{results[0], slice(results[1], -1, 0, count), slice(results[2], -2, 0, count)};
        if (position == 0)
            return Exprs{productAround(thin.u, gradient, thin.vt)};
        if (position == 1)
            return Exprs{throughLeftVectors(thin, slice(gradient, -1, 0, count), convention)};
        const Svd flipped{thin.values, transposedMatrices(thin.vt), transposedMatrices(thin.u)};
        const Expr ofV = transposedMatrices(slice(gradient, -2, 0, count));
        return Exprs{transposedMatrices(throughLeftVectors(flipped, ofV, convention))};
    };
    const Exprs results = prim::withGradients(prim::callRoutine(routine, {a}, a.dtype()), {a}, rule);
    return {results[0], results[1], results[2]};
}

SymmetricEigen SymmetricEigen::of(Expr a, Convention convention)
{
    const Routine routine{Routine::Kind::SymmetricEigen, {matrixSizes(a)}, {{a.size(-1)}, matrixSizes(a)}};
    const auto rule = [convention](int position, Expr gradient, const Exprs& results) {
        const Expr back = transposedMatrices(results[1]);
        if (position == 0)
            return Exprs{productAround(results[1], gradient, back)};
        // JAX's gradient is not symmetric. Its `eigh` averages the matrix with its transpose first, if asked to.
        const Expr within = matmul(back, gradient);
        const Expr turn = convention == Convention::Jax ? select(equal(heightAboveDiagonal(within), 0), 0,
                                                                 within / gapsBetween(results[0], within))
                                                        : 0.5 * skewOverGaps(within, results[0], convention);
        return Exprs{matmul(results[1], matmul(turn, back))};
    };
    const Exprs results = prim::withGradients(prim::callRoutine(routine, {a}, a.dtype()), {a}, rule);
    return {results[0], results[1]};
}

Expr singularValues(Expr a)
{
    const Routine routine{Routine::Kind::Svd, {matrixSizes(a)}, {{diagonalLength(a)}}};
    return withGradientOf(a, prim::callRoutine(routine, {a}, a.dtype()).front(), [a](Expr gradient, Expr) {
        const Svd svd = Svd::of(a);
        return productAround(svd.u, gradient, svd.vt);
    });
}

Expr symmetricEigenvalues(Expr a)
{
    const Routine routine{Routine::Kind::SymmetricEigen, {matrixSizes(a)}, {{a.size(-1)}}};
    return withGradientOf(a, prim::callRoutine(routine, {a}, a.dtype()).front(), [a](Expr gradient, Expr) {
        const Expr vectors = SymmetricEigen::of(a).vectors;
        return productAround(vectors, gradient, transposedMatrices(vectors));
    });
}

Expr productAround(Expr left, Expr values, Expr right)
{
    return matmul(left * unsqueeze(values, -2), right);
}

} // namespace backstep::ops
