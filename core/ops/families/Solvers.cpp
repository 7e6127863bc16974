#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Operands.h"
#include "core/ops/matrices/Causes.h"
#include "core/ops/matrices/Elimination.h"
#include "core/primitives/Checks.h"
#include "core/primitives/Routine.h"

namespace backstep::ops {
namespace {

/// LAPACK's `info`: the first step that `failed`, counted from 1, or else 0.
Expr firstFailure(Expr failed)
{
    const Expr beyond = integer(failed.trace(), failed.size(-1) + 1);
    const Expr steps = select(failed, iota(failed.trace(), {failed.size(-1)}) + 1, beyond);
    const Expr first = squeeze(reduce(Primitive::ReduceMin, steps, {failed.rank() - 1}), -1);
    return cast(select(first < beyond, first, 0), DType::Int32);
}

/// Gives `info`. As in LAPACK, a matrix is singular if a pivot is exactly 0.
Expr checkPivots(const Call& call, const LuFactors& factors)
{
    const Expr isZero = equal(diagonalElements(factors.both), 0);
    if (call.flag(checkedAttribute)) {
        stopWhere(squeeze(reduce(Primitive::ReduceMax, isZero, {isZero.rank() - 1}), -1), Fault::Kind::NoSolution, {},
                  [](const auto&) { return "the matrix is singular"; });
    }
    return firstFailure(isZero);
}

Exprs solve(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const RightSides sides(squareMatrices(in[0], "a"), in[1], !call.flag("matrices"));
    const Expr a = asRealMatrices(in[0]);
    const LuFactors factors = LuFactors::of(a);
    const Expr solutions = factors.solveAs(a, asStackedParts(sides.matrices), false);
    return {sides.asGiven(fromStackedParts(solutions, in[0])), checkPivots(call, factors)};
}

Expr triangularSolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr a = squareMatrices(in[0], "a");
    return solveTriangular(a, {call.flag("upper"), call.flag("unit_diagonal")}, RightSides(a, in[1], false).matrices);
}

Expr identityBeside(Expr a)
{
    return identityMatrix(a, a.size(-1), a.size(-1));
}

Exprs inverse(const Call& call)
{
    const Expr a = asRealMatrices(squareMatrices(call.input(0), "x"));
    const LuFactors factors = LuFactors::of(a);
    const auto rule = [](Expr gradient, Expr y) {
        return -matmul(transposedMatrices(y), matmul(gradient, transposedMatrices(y)));
    };
    const Expr inverted = withGradientOf(a, factors.solve(identityBeside(a), false), rule);
    return {fromRealMatrices(inverted, call.input(0)), checkPivots(call, factors)};
}

Expr productOfLastAxis(Expr x)
{
    return squeeze(reduce(Primitive::ReduceProduct, x, {x.rank() - 1}), -1);
}

/// The diagonal of U, negated where rows were exchanged, so that its product is the determinant.
Expr signedPivots(const LuFactors& factors)
{
    const Expr diagonal = diagonalElements(factors.both);
    const Expr steps = cast(iota(diagonal.trace(), {diagonal.size(-1)}), diagonal.dtype());
    return select(equal(factors.pivots, steps), diagonal, -diagonal);
}

/// For a determinant, PyTorch factors the transpose, which decides where the gradient of a singular matrix is finite.
LuFactors factorsOfTranspose(Expr a)
{
    return LuFactors::of(transposedMatrices(a));
}

/// The transposed inverse of each matrix of `a`, times its element of `scales`, from `factorsOfTranspose`.
Expr scaledInverse(const LuFactors& factors, Expr a, Expr scales)
{
    const Expr diagonal = select(equal(heightAboveDiagonal(a), 0), unsqueeze(unsqueeze(scales, -1), -1), 0);
    return factors.solveAs(transposedMatrices(a), diagonal, false);
}

Exprs signAndLogDeterminant(const Call& call)
{
    const Expr a = squareMatrices(call.input(0), "a");
    const LuFactors factors = factorsOfTranspose(a);
    const Expr pivots = signedPivots(factors);
    const Expr logs = squeeze(sum(log(abs(pivots)), {pivots.rank() - 1}), -1);
    return {productOfLastAxis(sign(pivots)),
            withGradientOf(a, logs, [a, factors](Expr gradient, Expr) { return scaledInverse(factors, a, gradient); })};
}

/// The gradient is the matrix of cofactors. For a singular matrix it is that of a regular one next to it.
/// PyTorch scales the inverse by the determinant itself, so that of a singular matrix of several rows is 0.
Expr determinant(const Call& call)
{
    const Expr a = squareMatrices(call.input(0), "x");
    const LuFactors factors = factorsOfTranspose(a);
    const bool vanishes = conventionOf(call) == Convention::PyTorch && a.size(-1) > 1;
    return withGradientOf(a, productOfLastAxis(signedPivots(factors)), [a, factors, vanishes](Expr gradient, Expr y) {
        const Expr largest = reduce(Primitive::ReduceMax, abs(detach(a)), {a.rank() - 2, a.rank() - 1});
        const Expr nudge = select(largest > 0, largest, 1) * epsilonOf(a);
        const Expr isZeroPivot = equal(heightAboveDiagonal(a), 0) & equal(factors.both, 0);
        const LuFactors nudged{select(isZeroPivot, nudge, factors.both), factors.pivots};
        const Expr scale = vanishes ? y : select(equal(y, 0), productOfLastAxis(signedPivots(nudged)), y);
        return scaledInverse(nudged, a, gradient * scale);
    });
}

/// What LAPACK leaves where it stops: the operand's own elements, and what it could not take the root of.
Expr unfinishedFactor(Expr a, Expr factor, Expr info)
{
    const Expr stop = cast(unsqueeze(unsqueeze(info, -1), -1), DType::Int64) - 1;
    const Expr columns = iota(a.trace(), {a.size(-1)});
    const Expr isDone = (stop < 0) | (columns < stop);
    const Expr done = sum(select(isDone, factor * factor, 0), {a.rank() - 1});
    const Expr isStop = equal(columns, stop) & equal(heightAboveDiagonal(a), 0);
    return select(isDone, factor, lowerTriangle(select(isStop, a - done, a)));
}

/// The gradient is symmetric, as PyTorch's is.
Exprs cholesky(const Call& call)
{
    const Expr a = symmetricOperand(call);
    Expr factor =
        prim::callRoutine({Routine::Kind::Cholesky, {matrixSizes(a)}, {matrixSizes(a)}}, {a}, a.dtype()).front();
    const Expr info = firstFailure(!(diagonalElements(factor) > 0));
    if (call.flag(checkedAttribute)) {
        stopWhere(info > 0, Fault::Kind::NoSolution, {info}, [](const auto& quoted) {
            return fmt::format(
                "the matrix has no Cholesky factor, as its leading minor of order {} is not positive definite",
                quoted.front());
        });
    } else if (call.outputCount() > 1) {
        factor = unfinishedFactor(detach(a), factor, info);
    }
    // The rule belongs to the node's own result, so that the backward pass need not factor again.
    const auto oriented = [isUpper = call.flag("upper")](Expr x) { return isUpper ? transposedMatrices(x) : x; };
    // JAX's gradient is not symmetric. Its `cholesky` averages the matrix with its transpose first, if asked to.
    const auto rule = [oriented, isSymmetric = !followsJax(call)](Expr gradient, Expr y) {
        const Expr lower = oriented(y);
        const Expr inner = matmul(transposedMatrices(lower), oriented(gradient));
        const Expr halved =
            0.5 * (isSymmetric ? mirroredLowerTriangle(inner) : lowerTriangle(inner) + strictLowerTriangle(inner));
        return solveTriangularFromRight(lower, lowerPart,
                                        solveTriangular(transposedMatrices(lower), upperPart, halved));
    };
    return {withGradientOf(call.input(0), oriented(factor), rule), info};
}

/// As in PyTorch, the gradient is that of the product of the whole factor with its transpose.
Expr inverseFromCholesky(const Call& call)
{
    const Expr factor = symmetricOperand(call);
    const Expr half = solveTriangular(factor, lowerPart, identityBeside(factor));
    return withGradientOf(factor, matmul(transposedMatrices(half), half), [factor](Expr gradient, Expr y) {
        return -matmul(matmul(y, matmul(gradient + transposedMatrices(gradient), y)), factor);
    });
}

/// A wide or a tall matrix is a square one and a rest, whose factor is the solution of a triangular system.
Expr luGradient(const LuFactors& factors, Expr gradient)
{
    const std::int64_t size = diagonalLength(gradient);
    const auto square = [size](Expr x) { return slice(slice(x, -1, 0, size), -2, 0, size); };
    const auto beyond = [size](Expr x, int axis) { return slice(x, axis, size, x.size(axis) - size); };
    const Expr flipped = transposedMatrices(square(factors.both));
    const Expr lower = transposedMatrices(factors.lower());
    const Expr upper = transposedMatrices(factors.upper());
    const Expr ofLower = strictLowerTriangle(slice(gradient, -1, 0, size));
    const Expr ofUpper = upperTriangle(slice(gradient, -2, 0, size));
    const Expr throughLower = matmul(lower, ofLower);
    const Expr throughUpper = matmul(ofUpper, upper);
    const auto undoLower = [&](Expr x) { return solveTriangular(flipped, unitLowerPart.transposed(), x); };
    const auto undoUpper = [&](Expr x) { return solveTriangularFromRight(flipped, lowerPart, x); };

    if (gradient.size(-1) > size) {
        const Expr left = undoUpper(strictLowerTriangle(throughLower - throughUpper)) + square(ofUpper);
        return undoLower(prim::concat({left, beyond(ofUpper, -1)}, -1));
    }
    if (gradient.size(-2) > size) {
        const Expr top = undoLower(upperTriangle(throughUpper - throughLower)) + square(ofLower);
        return undoUpper(prim::concat({top, beyond(ofLower, -2)}, -2));
    }
    return undoLower(undoUpper(strictLowerTriangle(throughLower) + upperTriangle(throughUpper)));
}

Exprs luFactors(const Call& call)
{
    const Expr a = floatMatrices(call.input(0), "x");
    const LuFactors factors = LuFactors::of(a);
    const Expr pivots = cast(factors.pivots, DType::Int32) + 1;
    const auto rule = [pivots](Expr gradient, Expr both) {
        const LuFactors saved{both, cast(pivots - 1, both.dtype())};
        return saved.withOrderUndone(luGradient(saved, gradient));
    };
    return {withGradientOf(a, factors.both, rule), pivots, checkPivots(call, factors)};
}

LuFactors givenFactors(Expr both, Expr pivots)
{
    floatMatrices(both, "lu");
    requireSizes(pivots, joined(batchSizes(both), {diagonalLength(both)}), "pivots");
    const Expr rows = asIndices(pivots, "pivots");
    requireRange(rows, integer(both.trace(), 1), integer(both.trace(), both.size(-2)), "a pivot");
    return {both, cast(rows - 1, both.dtype())};
}

Exprs unpackedFactors(const Call& call)
{
    const LuFactors factors = givenFactors(call.input(0), call.input(1));
    const Expr rows = iota(call.trace(), {factors.both.size(-2), 1});
    return {cast(equal(rows, unsqueeze(factors.rowOrder(), -2)), factors.both.dtype()), factors.lower(),
            factors.upper()};
}

Expr solutionFromFactors(const Call& call)
{
    const Exprs in = promoted({call.input(0), call.input(2)});
    const LuFactors factors = givenFactors(squareMatrices(in[0], "lu"), call.input(1));
    return factors.solve(RightSides(in[0], in[1], false).matrices, call.flag("transposed"));
}

void addLuOperators(Family& family)
{
    family
        .add("lu", {"x"}, "The LU factors in one matrix, and the row, from 1, that each step exchanged with its own.",
             luFactors)
        .outputs({"lu", "pivots?", "info?"})
        .attribute(checkedAttribute, 0)
        .explainedBy(explainLowRank);
    family
        .add("lu_unpack", {"lu", "pivots"}, "From the results of lu, the factors whose product is the matrix.",
             unpackedFactors)
        .outputs({"permutation", "lower", "upper"})
        .controlledBy({"pivots"});
    family
        .add("lu_solve", {"lu", "pivots", "b"}, "The x for which a @ x = b, from the results of lu for a.",
             solutionFromFactors)
        .attribute("transposed", 0)
        .controlledBy({"pivots"})
        .explainedBy(explainZeroOnDiagonal);
}

} // namespace

void addSolvers(Family family)
{
    family.add("solve", {"a", "b"}, "The x for which a @ x = b. A singular a gives Inf or NaN, unless checked.", solve)
        .outputs({"y", "info?"})
        .takesComplex()
        .attribute("matrices", 0)
        .attribute(checkedAttribute, 0)
        .explainedBy(explainLowRank);
    family
        .add("triangular_solve", {"a", "b"}, "The x for which a @ x = b, where only one triangle of a is read.",
             triangularSolution)
        .attribute("upper", 0)
        .attribute("unit_diagonal", 0)
        .explainedBy(explainZeroOnDiagonal);
    family
        .add("inverse", {"x"}, "The inverse of each matrix. A singular one gives Inf or NaN, unless checked.", inverse)
        .outputs({"y", "info?"})
        .takesComplex()
        .attribute(checkedAttribute, 0)
        .explainedBy(explainLowRank);
    family
        .add("log_determinant", {"a"}, "The sign of each determinant, and the logarithm of its absolute value.",
             signAndLogDeterminant)
        .outputs({"sign", "logarithm"})
        .explainedBy(explainLowRank);
    withConventions(
        family.add("det", {"x"}, "The determinant of each matrix. Its gradient is the cofactors.", determinant));
    family
        .add("cholesky", {"x"},
             "The lower triangular L for which L @ L.T = x. Where there is none it is NaN, unless checked or info is "
             "taken.",
             cholesky)
        .outputs({"y", "info?"})
        .attribute("upper", 0)
        .attribute(checkedAttribute, 0)
        .explainedBy(explainIndefinite);
    withConventions(family);
    family.add("cholesky_inverse", {"x"}, "The inverse of each matrix, from its Cholesky factor.", inverseFromCholesky)
        .attribute("upper", 0)
        .explainedBy(explainZeroOnDiagonal);
    addLuOperators(family);
}

} // namespace backstep::ops
