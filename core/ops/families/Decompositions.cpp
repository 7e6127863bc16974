#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/matrices/Causes.h"
#include "core/ops/matrices/Elimination.h"
#include "core/ops/matrices/Spectra.h"
#include "core/primitives/Complex.h"
#include "core/primitives/Routine.h"

namespace backstep::ops {
namespace {

/// The reflectors, their factors, and the first `columns` of Q.
Exprs reflectorsAndBasis(Expr a, std::int64_t columns)
{
    const Routine routine{
        Routine::Kind::Qr, {matrixSizes(a)}, {matrixSizes(a), {diagonalLength(a)}, {a.size(-2), columns}}};
    return prim::callRoutine(routine, {a}, a.dtype());
}

/// From the gradient of `q` if `isOfQ`, and else from that of `r`. It is NaN where PyTorch raises.
Expr qrGradient(Expr q, Expr r, Expr gradient, bool isOfQ)
{
    if (r.size(-2) > r.size(-1))
        return scalarLike(r, 0) / zerosLike(r);
    const std::int64_t size = r.size(-2);
    const Expr inner = isOfQ ? -matmul(transposedMatrices(q), gradient) : matmul(gradient, transposedMatrices(r));
    const auto overR = [&](Expr x) {
        return solveTriangularFromRight(transposedMatrices(slice(r, -1, 0, size)), lowerPart, x);
    };
    if (r.size(-1) == size) {
        const Expr turned = matmul(q, mirroredLowerTriangle(transposedMatrices(inner)));
        return overR(isOfQ ? turned + gradient : turned);
    }
    const Expr left = overR(matmul(q, lowerTriangle(transposedMatrices(inner) - inner)));
    const Expr whole = padWith(left, r.rank() - 1, 0, r.size(-1) - size, scalarLike(left, 0));
    return isOfQ ? whole : whole + matmul(q, gradient);
}

Exprs qrDecomposition(const Call& call)
{
    const Expr a = floatMatrices(call.input(0), "x");
    const std::int64_t columns = call.flag("complete") ? a.size(-2) : diagonalLength(a);
    const Exprs parts = reflectorsAndBasis(a, columns);
    return prim::withGradients({parts[2], upperTriangle(slice(parts[0], -2, 0, columns))}, {a},
                               [](int position, Expr gradient, const Exprs& results) {
                                   return Exprs{qrGradient(results[0], results[1], gradient, position == 0)};
                               });
}

std::string explainQr(const Call& call, const Incident& incident)
{
    if (incident.isInGradient && call.flag("complete") && call.input(0).size(-2) > call.input(0).size(-1))
        return "A complete QR of a matrix with more rows than columns is not unique, so it has no gradient.";
    return explainLowRank(call, incident);
}

Exprs qrReflectors(const Call& call)
{
    return reflectorsAndBasis(floatMatrices(call.input(0), "x"), 0);
}

/// The product of the reflectors in the columns of V is 1 - V @ T @ V.T, where T is the inverse of a triangle.
Expr reflected(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr stored = floatMatrices(in[0], "reflectors");
    requireRankAtLeast(in[1], 1, "factors");
    const std::int64_t count = in[1].size(-1);
    if (count > diagonalLength(stored))
        fail("{} cannot hold {} reflectors", typeOf(stored), count);
    const Expr x = call.hasInput(2) ? RightSides(stored, in[2], false).matrices
                                    : identityMatrix(stored, stored.size(-2), stored.size(-1));
    const Expr v = strictLowerTriangle(slice(stored, -1, 0, count)) + identityMatrix(stored, stored.size(-2), count);
    const Expr scaled = transposedMatrices(v) * unsqueeze(in[1], -1);
    return x - matmul(v, solveTriangular(matmul(scaled, v), {!call.flag("transposed"), true}, matmul(scaled, x)));
}

Exprs singularValueDecomposition(const Call& call)
{
    const Expr a = floatMatrices(call.input(0), "x");
    if (call.outputCount() == 1)
        return {singularValues(a)};
    const Svd svd = Svd::of(a, call.flag("full_matrices"), conventionOf(call));
    return {svd.values, svd.u, svd.vt};
}

Exprs symmetricEigenDecomposition(const Call& call)
{
    if (call.outputCount() == 1)
        return {symmetricEigenvalues(symmetricOperand(call))};
    const SymmetricEigen eigen = SymmetricEigen::of(symmetricOperand(call), conventionOf(call));
    return {eigen.values, eigen.vectors};
}

/// What the gradient of the unit `vectors` gives the matrix, in their own basis.
Expr throughEigenvectors(Expr values, Expr vectors, Expr gradient)
{
    const Expr back = conjugate(transposedMatrices(vectors));
    const Expr within = matmul(back, gradient);
    const Expr stretches = cast(realPart(diagonalElements(within)), vectors.dtype());
    const Expr isDiagonal = equal(heightAboveDiagonal(vectors), 0);
    const Expr gaps = select(isDiagonal, 1, conjugate(unsqueeze(values, -2) - unsqueeze(values, -1)));
    return select(isDiagonal, 0, (within - matmul(back, vectors * unsqueeze(stretches, -2))) / gaps);
}

Exprs generalEigenDecomposition(const Call& call)
{
    const Expr a = squareMatrices(call.input(0), "x");
    const std::int64_t size = a.size(-1);
    const Exprs pairs = prim::callRoutine({Routine::Kind::GeneralEigen, {matrixSizes(a)}, {{size, 2}, {size, size, 2}}},
                                          {a}, a.dtype());
    // A vector of length 1 has no complex derivative, so the rule is for the pairs of real parts.
    const auto rule = [](int position, Expr ofPairs, const Exprs& results) {
        const Expr gradient = fromPairs(ofPairs);
        const Expr vectors = fromPairs(results[1]);
        const Expr back = conjugate(transposedMatrices(vectors));
        const Expr sides = position == 0 ? unsqueeze(gradient, -1) * back
                                         : matmul(throughEigenvectors(fromPairs(results[0]), vectors, gradient), back);
        return Exprs{realPart(ops::applied("solve", {back, sides}, {{"matrices", 1}}))};
    };
    const Exprs results = prim::withGradients(pairs, {a}, rule);
    return {fromPairs(results[0]), fromPairs(results[1])};
}

/// The y for which h @ y + y @ h = x, where h is symmetric and has these eigenvalues and vectors.
Expr solveLyapunov(Expr values, Expr vectors, Expr x)
{
    const Expr back = transposedMatrices(vectors);
    const Expr sums = unsqueeze(values, -1) + unsqueeze(values, -2);
    return matmul(matmul(vectors, matmul(matmul(back, x), vectors) / sums), back);
}

Expr symmetricPart(Expr x)
{
    return 0.5 * (x + transposedMatrices(x));
}

/// Its own gradient, like that of `polarDecomposition`, is finite where values are equal.
Expr symmetricRoot(const Call& call)
{
    const Expr a = symmetricOperand(call);
    const SymmetricEigen eigen = SymmetricEigen::of(a);
    const Expr roots = sqrt(maximum(eigen.values, scalarLike(a, 0)));
    const Expr root = symmetricPart(productAround(eigen.vectors, roots, transposedMatrices(eigen.vectors)));
    return withGradientOf(a, root, [roots, eigen](Expr gradient, Expr) {
        return solveLyapunov(roots, eigen.vectors, symmetricPart(gradient));
    });
}

Exprs polarDecomposition(const Call& call)
{
    const Expr a = floatMatrices(call.input(0), "x");
    if (a.size(-2) < a.size(-1))
        fail("'x' must have at least as many rows as columns, but is {}", typeOf(a));
    const Svd svd = Svd::of(a);
    const Expr rotation = withGradientOf(a, matmul(svd.u, svd.vt), [svd](Expr gradient, Expr u) {
        const Expr v = transposedMatrices(svd.vt);
        const Expr within = matmul(transposedMatrices(u), gradient);
        const Expr turned = matmul(u, solveLyapunov(svd.values, v, within - transposedMatrices(within)));
        if (u.size(-2) == u.size(-1))
            return turned;
        return turned + matmul(gradient - matmul(u, within), productAround(v, 1 / svd.values, svd.vt));
    });
    return {rotation, symmetricPart(matmul(transposedMatrices(rotation), a))};
}

/// The gradient is a corner of the exponential of a matrix of twice the size.
Expr matrixExponential(Expr a)
{
    if (isComplex(squareMatrices(a, "x").dtype()))
        return fromRealMatrices(matrixExponential(asRealMatrices(a)), a);
    const Routine routine{Routine::Kind::MatrixExponential, {matrixSizes(a)}, {matrixSizes(a)}};
    return withGradientOf(a, prim::callRoutine(routine, {a}, a.dtype()).front(), [a](Expr gradient, Expr) {
        const Expr flipped = transposedMatrices(a);
        const Expr blocks =
            prim::concat({prim::concat({flipped, gradient}, -1), prim::concat({zerosLike(a), flipped}, -1)}, -2);
        return slice(slice(matrixExponential(blocks), -2, 0, a.size(-1)), -1, a.size(-1), a.size(-1));
    });
}

} // namespace

void addDecompositions(Family family)
{
    family.add("qr", {"x"}, "Orthonormal columns q and an upper triangle r, for which q @ r = x.", qrDecomposition)
        .outputs({"q", "r"})
        .attribute("complete", 0)
        .explainedBy(explainQr);
    family
        .add("qr_reflectors", {"x"}, "The r of qr above the reflectors whose product is q, and their factors.",
             qrReflectors)
        .outputs({"reflectors", "factors"})
        .noGradient();
    family
        .add("householder_product", {"reflectors", "factors", "x?"},
             "The product of the reflectors times x, or else its first columns.", reflected)
        .attribute("transposed", 0);
    withConventions(family.add("svd", {"x"},
                               "The singular values, descending, and their vectors: x = u @ diag(values) @ vt.",
                               singularValueDecomposition))
        .outputs({"values", "u?", "vt?"})
        .attribute("full_matrices", 0)
        .explainedBy(explainEqualSingularValues);
    withConventions(family.add("eigh", {"x"},
                               "The eigenvalues, ascending, and the eigenvectors of each symmetric matrix.",
                               symmetricEigenDecomposition))
        .outputs({"values", "vectors?"})
        .attribute("upper", 0)
        .explainedBy(explainEqualEigenvalues);
    family
        .add("eig", {"x"}, "The complex eigenvalues and unit eigenvectors of each real matrix.",
             generalEigenDecomposition)
        .outputs({"values", "vectors?"});
    family
        .add("matrix_sqrt", {"x"}, "The symmetric root of each symmetric matrix. A negative eigenvalue counts as 0.",
             symmetricRoot)
        .attribute("upper", 0)
        .explainedBy(explainIndefinite);
    family
        .add("polar_decomposition", {"x"},
             "The nearest orthonormal columns u, and the symmetric h for which u @ h = x.", polarDecomposition)
        .outputs({"u", "h"})
        .explainedBy(explainLowRank);
    family.add("matrix_exp", "The exponential of each matrix.", matrixExponential).takesComplex();
}

} // namespace backstep::ops
