#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"

// For the small systems of filters and Newton steps: each column is a few primitives of the trace.
namespace backstep::ops {
namespace {

constexpr std::int64_t LargestSystem = 256;

Expr squareMatrices(Expr a)
{
    requireFloat(a, "a");
    requireRankAtLeast(a, 2, "a");
    if (a.size(-1) != a.size(-2))
        fail("'a' must hold square matrices, but is {}", typeOf(a));
    if (a.size(-1) > LargestSystem)
        fail("matrices of more than {} rows are not supported, and 'a' is {}", LargestSystem, typeOf(a));
    return a;
}

Expr transposed(Expr x)
{
    return swapAxes(x, -1, -2);
}

Expr identityLike(Expr a)
{
    return broadcast(cast(equal(positionsAlong(a, a.rank() - 2), positionsAlong(a, a.rank() - 1)), a.dtype()),
                     a.sizes());
}

struct Elimination {
    Expr solution;
    /// Their product is the determinant. Both have two last axes of size 1.
    Expr sign;
    Expr logMagnitude;
    Expr determinant;
    /// The same with each pivot of 0 replaced.
    Expr nudgedDeterminant;
};

/// Gauss-Jordan, with the largest pivot of each column. `a` and `b` agree on all axes but the last.
/// `nudge`, if given, stands in for a pivot of 0.
Elimination eliminate(Expr a, Expr b, Expr nudge = {})
{
    const int rowAxis = a.rank() - 2;
    const std::int64_t size = a.size(-1);
    const Expr rows = positionsAlong(a, rowAxis);
    Expr system = detach(prim::concat({a, b}, -1));
    Expr signs = full(a.trace(), a.dtype(), joined(DimsRef(a.sizes()).slice(0, rowAxis), {1, 1}), 1);
    Expr logs = zerosLike(signs);
    Expr product = signs;
    Expr nudgedProduct = signs;
    for (std::int64_t step = 0; step < size; ++step) {
        const Expr here = integer(a.trace(), step);
        const Expr candidates = select(rows >= here, abs(slice(system, -1, step, 1)), -1);
        const Expr isBest = equal(candidates, reduce(Primitive::ReduceMax, candidates, {rowAxis}));
        const Expr best = reduce(Primitive::ReduceMin, select(isBest, rows, integer(a.trace(), size - 1)), {rowAxis});
        const Expr order = select(equal(rows, here), best, select(equal(rows, best), here, rows));
        system = gather(system, rowAxis, broadcast(order, system.sizes()));
        const Expr column = slice(system, -1, step, 1);
        const Expr pivot = slice(column, rowAxis, step, 1);
        const Expr divisor = nudge.defined() ? select(equal(pivot, 0), nudge, pivot) : pivot;
        const Expr scaled = slice(system, rowAxis, step, 1) / divisor;
        system = select(equal(rows, here), scaled, system - column * scaled);
        // After a pivot of 0 the rest is NaN, and the determinant is settled.
        logs = select(isInf(logs), logs, logs + log(abs(pivot)));
        signs = select(equal(best, here), signs, -signs) * sign(pivot);
        product = select(equal(best, here), product, -product) * pivot;
        nudgedProduct = select(equal(best, here), nudgedProduct, -nudgedProduct) * divisor;
    }
    return {slice(system, -1, size, b.size(-1)), signs, logs, product, nudgedProduct};
}

/// Gives the solution. As in LAPACK, a matrix is singular if a pivot is exactly 0.
Expr checkedSolution(const Call& call, const Elimination& done)
{
    if (call.flag(checkedAttribute)) {
        const Expr logs = squeeze(squeeze(done.logMagnitude, -1), -1);
        stopWhere(isInf(logs) & (logs < 0), Fault::Kind::NoSolution, {},
                  [](const auto&) { return "the matrix is singular"; });
    }
    return done.solution;
}

/// `b` holds vectors if it has one axis, or the shape of `a` without its last, unless `matrices` says otherwise.
Expr solve(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const DimsRef leading = DimsRef(squareMatrices(in[0]).sizes()).slice(0, in[0].rank() - 1);
    const bool isVector = !call.flag("matrices") && (in[1].rank() == 1 || leading.equals(in[1].sizes()));
    Expr b = isVector ? unsqueeze(in[1], -1) : in[1];
    if (b.rank() < 2 || b.size(-2) != leading.back())
        fail("cannot solve {} for {}: the numbers of rows differ", typeOf(in[0]), typeOf(in[1]));
    const Dims shared = broadcastSizes(leading, DimsRef(b.sizes()).slice(0, b.rank() - 1));
    const Expr a = broadcast(in[0], joined(shared, {leading.back()}));
    b = broadcast(b, joined(shared, {b.size(-1)}));
    const Expr solution = withGradient(checkedSolution(call, eliminate(a, b)), {a, b}, [a](Expr gradient, Expr x) {
        const Expr ofB = eliminate(transposed(a), gradient).solution;
        return Exprs{-matmul(ofB, transposed(x)), ofB};
    });
    return isVector ? squeeze(solution, -1) : solution;
}

Expr inverse(const Call& call)
{
    const Expr a = squareMatrices(call.input(0));
    return withGradientOf(a, checkedSolution(call, eliminate(a, identityLike(a))), [](Expr gradient, Expr y) {
        return -matmul(transposed(y), matmul(gradient, transposed(y)));
    });
}

Exprs signAndLogDeterminant(const Call& call)
{
    const Expr a = squareMatrices(call.input(0));
    const Elimination done = eliminate(a, identityLike(a));
    const Expr logs = withGradientOf(a, done.logMagnitude,
                                     [done](Expr gradient, Expr) { return gradient * transposed(done.solution); });
    const Dims last{a.rank() - 2, a.rank() - 1};
    return {withoutAxes(done.sign, last), withoutAxes(logs, last)};
}

/// The gradient is the matrix of cofactors. For a singular matrix it is that of a regular one next to it.
/// PyTorch scales the inverse by the determinant itself, so that of a singular matrix of several rows is 0.
Expr determinant(const Call& call)
{
    const Expr a = call.input(0);
    const Dims last{squareMatrices(a).rank() - 2, a.rank() - 1};
    const Expr largest = reduce(Primitive::ReduceMax, abs(detach(a)), last);
    const Expr nudge = select(largest > 0, largest, 1) * (a.dtype() == DType::Float64 ? 0x1p-52 : 0x1p-23);
    const Elimination done = eliminate(a, identityLike(a), nudge);
    const bool vanishes = conventionOf(call) == Convention::PyTorch && a.size(-1) > 1;
    const Expr scale = vanishes ? done.determinant : done.nudgedDeterminant;
    const auto rule = [scale, done](Expr gradient, Expr) { return gradient * scale * transposed(done.solution); };
    return withoutAxes(withGradientOf(a, done.determinant, rule), last);
}

/// The diagonal of a factor is NaN from the first leading minor on that is not positive definite.
void requirePositiveDefinite(Expr factor)
{
    const int rowAxis = factor.rank() - 2;
    const Dims last{rowAxis, rowAxis + 1};
    const Expr isSound = equal(positionsAlong(factor, rowAxis), positionsAlong(factor, rowAxis + 1)) & (factor > 0);
    const Expr soundRows = withoutAxes(sum(cast(isSound, DType::Int64), last), last);
    stopWhere(soundRows < integer(factor.trace(), factor.size(-1)), Fault::Kind::NoSolution, {soundRows + 1},
              [](const auto& quoted) {
                  return fmt::format("the matrix has no Cholesky factor, as its leading minor of order {} is not "
                                     "positive definite",
                                     quoted.front());
              });
}

/// Reads the lower triangle. The gradient is symmetric, as PyTorch's is.
Expr cholesky(const Call& call)
{
    const Expr a = call.input(0);
    const int rowAxis = squareMatrices(a).rank() - 2;
    const Expr rows = positionsAlong(a, rowAxis);
    Expr rest = detach(a);
    Exprs columns{slice(rest, -1, 0, 0)};
    for (std::int64_t step = 0; step < a.size(-1); ++step) {
        const Expr column = slice(rest, -1, step, 1);
        columns.push_back(select(rows >= integer(a.trace(), step), column / sqrt(slice(column, rowAxis, step, 1)), 0));
        rest = rest - matmul(columns.back(), transposed(columns.back()));
    }
    const Expr lower = prim::concat(columns, -1);
    if (call.flag(checkedAttribute))
        requirePositiveDefinite(lower);
    return withGradientOf(a, lower, [rows](Expr gradient, Expr factor) {
        const Expr product = matmul(transposed(factor), gradient);
        const Expr symmetric = 0.5 * select(rows >= transposed(rows), product, transposed(product));
        const Expr undo = eliminate(factor, identityLike(factor)).solution;
        return matmul(transposed(undo), matmul(symmetric, undo));
    });
}

} // namespace

void addSolvers(Family family)
{
    family.add("solve", {"a", "b"}, "The x for which a @ x = b. A singular a gives Inf or NaN, unless checked.", solve)
        .attribute("matrices", 0)
        .attribute(checkedAttribute, 0);
    family
        .add("inverse", {"x"}, "The inverse of each matrix. A singular one gives Inf or NaN, unless checked.", inverse)
        .attribute(checkedAttribute, 0);
    family
        .add("log_determinant", {"a"}, "The sign of each determinant, and the logarithm of its absolute value.",
             signAndLogDeterminant)
        .outputs({"sign", "logarithm"});
    withConventions(
        family.add("det", {"x"}, "The determinant of each matrix. Its gradient is the cofactors.", determinant));
    family
        .add("cholesky", {"x"},
             "The lower triangular L for which L @ L.T = x. Where there is none it is NaN, unless checked.", cholesky)
        .attribute(checkedAttribute, 0);
}

} // namespace backstep::ops
