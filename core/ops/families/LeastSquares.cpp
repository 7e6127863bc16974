#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/matrices/Spectra.h"
#include "core/primitives/Checks.h"

// What follows from counting small singular values as 0.
namespace backstep::ops {
namespace {

/// A singular value counts if it is above `absolute`, and above `relative` times the largest. Either may be undefined.
struct Tolerance {
    /// Whether each of the singular `values` of `a` counts.
    Expr keeps(Expr a, Expr values) const
    {
        const auto perMatrix = [&](Expr given) { return unsqueeze(cast(given, a.dtype()), -1); };
        const Expr floor = absolute.defined() ? perMatrix(absolute) : scalarLike(a, 0);
        const Expr byDefault = scalarLike(a, epsilonOf(a) * static_cast<double>(std::max(a.size(-2), a.size(-1))));
        const Expr share = relative.defined() ? perMatrix(relative) : select(floor > 0, 0, byDefault);
        return values > maximum(floor, share * reduce(Primitive::ReduceMax, values, {values.rank() - 1}));
    }

    Expr absolute;
    Expr relative;
};

Expr optionalInput(const Call& call, int position)
{
    return call.hasInput(position) ? call.input(position) : Expr();
}

Expr countAlongLastAxis(Expr flags)
{
    return squeeze(sum(cast(flags, DType::Int64), {flags.rank() - 1}), -1);
}

/// For a matrix whose rank does not change. Its products are of the size of the shorter side.
Expr pseudoInverseGradient(Expr a, Expr y, Expr gradient)
{
    if (a.size(-2) > a.size(-1))
        return transposedMatrices(
            pseudoInverseGradient(transposedMatrices(a), transposedMatrices(y), transposedMatrices(gradient)));
    const Expr flipped = transposedMatrices(y);
    const Expr inner = matmul(transposedMatrices(gradient), y);
    const Expr outer = matmul(inner, flipped);
    return outer - transposedMatrices(matmul(y, inner)) - matmul(matmul(a, y), outer) +
           matmul(matmul(flipped, y), transposedMatrices(gradient) - matmul(inner, a));
}

/// `kept` says which values of `svd` count.
Expr pseudoInverseOf(Expr a, const Svd& svd, Expr kept)
{
    const Expr y =
        productAround(transposedMatrices(svd.vt), select(kept, 1 / svd.values, 0), transposedMatrices(svd.u));
    return withGradientOf(a, y, [a](Expr gradient, Expr result) { return pseudoInverseGradient(a, result, gradient); });
}

/// The matrices that the call's operand stands for, with no gradient.
Expr meantMatrices(const Call& call)
{
    const Expr a = detach(floatMatrices(call.input(0), "x"));
    return call.flag("symmetric") ? mirroredLowerTriangle(squareMatrices(a, "x")) : a;
}

Tolerance givenTolerance(const Call& call)
{
    return {optionalInput(call, 1), optionalInput(call, 2)};
}

Expr pseudoInverse(const Call& call)
{
    const Svd svd = Svd::of(meantMatrices(call));
    return pseudoInverseOf(call.input(0), svd, givenTolerance(call).keeps(call.input(0), svd.values));
}

Expr matrixRank(const Call& call)
{
    const Expr a = meantMatrices(call);
    return countAlongLastAxis(givenTolerance(call).keeps(a, singularValues(a)));
}

/// The driver is LAPACK's routine. Here it decides only which results are empty, and `gels` assumes a full rank.
Exprs leastSquares(const Call& call)
{
    const std::string_view driver = choice(call, "driver", {"gelsy", "gels", "gelsd", "gelss"});
    const Exprs in = promoted({call.input(0), call.input(1)});
    const Expr a = floatMatrices(in[0], "a");
    const RightSides sides(a, in[1], true);
    const Svd svd = Svd::of(detach(a));
    const Expr kept = Tolerance{{}, driver == "gels" ? scalarLike(a, 0) : optionalInput(call, 2)}.keeps(a, svd.values);
    const Expr solutions = matmul(pseudoInverseOf(a, svd, kept), sides.matrices);
    const Expr ranks = countAlongLastAxis(kept);
    if (driver == "gels") {
        stopWhere(countAlongLastAxis(equal(svd.values, 0)) > 0, Fault::Kind::NoSolution, {},
                  [](const auto&) { return "the matrix does not have full rank"; });
    }

    const bool givesValues = driver == "gelsd" || driver == "gelss";
    const auto isFull = [&](std::int64_t rank) { return rank == a.size(-1); };
    const bool givesResiduals = call.outputCount() > 1 && a.size(-2) > a.size(-1) && driver != "gelsy" &&
                                (!givesValues || std::ranges::all_of(read(ranks).toInts(), isFull));
    const Expr errors = matmul(a, solutions) - sides.matrices;
    const auto orEmpty = [](bool isGiven, Expr x) { return isGiven ? x : full(x.trace(), x.dtype(), {0}, 0); };
    return {sides.asGiven(solutions), orEmpty(givesResiduals, squeeze(sum(errors * errors, {errors.rank() - 2}), -2)),
            orEmpty(driver != "gels", ranks), orEmpty(givesValues, svd.values)};
}

} // namespace

void addLeastSquares(Family family)
{
    family
        .add("pinv", {"x", "atol?", "rtol?"},
             "The pseudo-inverse. Singular values up to atol, or rtol times the largest, count as 0.", pseudoInverse)
        .attribute("symmetric", 0)
        .controlledBy({"atol", "rtol"});
    family
        .add("matrix_rank", {"x", "atol?", "rtol?"},
             "How many singular values are above atol, and above rtol times the largest.", matrixRank)
        .attribute("symmetric", 0)
        .controlledBy({"atol", "rtol"})
        .noGradient();
    family.add("least_squares", {"a", "b", "rtol?"}, "The shortest x that brings a @ x closest to b.", leastSquares)
        .outputs({"x", "residuals?", "rank?", "singular_values?"})
        .attribute("driver", "gelsy")
        .controlledBy({"rtol"});
}

} // namespace backstep::ops
