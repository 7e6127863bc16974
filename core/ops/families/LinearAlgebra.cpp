#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Einsum.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

Expr matrixProduct(Expr a, Expr b)
{
    requireRankAtLeast(a, 1, "a");
    requireRankAtLeast(b, 1, "b");
    if (a.size(-1) != b.size(b.rank() == 1 ? 0 : -2))
        fail("cannot multiply {} by {}: the inner sizes differ", typeOf(a), typeOf(b));
    Expr product = matmul(a.rank() == 1 ? unsqueeze(a, 0) : a, b.rank() == 1 ? unsqueeze(b, 1) : b);
    if (a.rank() == 1)
        product = squeeze(product, -2);
    return b.rank() == 1 ? squeeze(product, -1) : product;
}

/// If it is checked, it is PyTorch's `bmm`.
Expr productOfInputs(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr a = in[0];
    const Expr b = in[1];
    if (call.flag(checkedAttribute) && (a.rank() != 3 || b.rank() != 3 || a.size(0) != b.size(0)))
        failForOperand("cannot multiply {} by {} without broadcasting: the batches differ", typeOf(a), typeOf(b));
    return matrixProduct(a, b);
}

Expr gemm(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    requireRank(in[1], 2, "b");
    const auto oriented = [&](Expr x, const char* flag) {
        return call.flag(flag) && x.rank() > 1 ? swapAxes(x, -1, -2) : x;
    };
    const auto scaled = [&](Expr x, const char* factor) {
        if (call.real(factor) == 1)
            return x;
        return isFloat(x.dtype()) ? x * call.real(factor)
                                  : cast(cast(x, DType::Float64) * call.real(factor), x.dtype());
    };
    const Expr product = scaled(matrixProduct(oriented(in[0], "transA"), oriented(in[1], "transB")), "alpha");
    // As in BLAS, a beta of 0 leaves c unread, NaN and all.
    if (!call.hasInput(2) || call.real("beta") == 0)
        return product;
    requireBroadcastsTo(in[2], product.sizes(), "c");
    return product + scaled(in[2], "beta");
}

Expr einsteinSum(const Call& call)
{
    return einsum(call.text("equation"), promoted(call.inputs()));
}

/// Each group multiplies all rows, with those that did not choose it masked, so that no weights are copied.
Expr groupedProduct(const Call& call)
{
    const Exprs in = promoted({call.input(0), call.input(1), call.input(3)});
    const Expr groups = asIndices(call.input(2), "groups");
    requireRank(in[0], 2, "x");
    requireRank(in[1], 3, "weights");
    requireRank(groups, 2, "groups");
    const Expr weights = call.flag("transB") ? swapAxes(in[1], 1, 2) : in[1];
    const Expr isChosen = reduce(Primitive::ReduceMax, equal(groups, positionsAlong(weights, 0)), {2});
    Expr products = swapAxes(matmul(select(isChosen, in[0], 0), weights), 0, 1);
    if (call.hasInput(3)) {
        requireSizes(in[2], {weights.size(0), weights.size(2)}, "bias");
        products = products + in[2];
    }
    const Expr picks = unsqueeze(select(groups < 0, groups - integer(call.trace(), weights.size(0)), groups), -1);
    return gather(products, 1, broadcast(picks, joined(groups.sizes(), {weights.size(2)})));
}

/// For many rows PyTorch expands the square, which is one product, but cancels for points far from the origin.
Expr distancesOfRows(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr a = in[0];
    const Expr b = in[1];
    requireFloat(a, "a");
    requireRankAtLeast(a, 2, "a");
    requireRankAtLeast(b, 2, "b");
    if (a.size(-1) != b.size(-1))
        fail("the rows of 'a' and 'b' must have the same length, but they are {} and {}", typeOf(a), typeOf(b));
    const std::int64_t expandsFrom = call.integer("expands_from");
    if (expandsFrom < 0 || std::max(a.size(-2), b.size(-2)) < expandsFrom) {
        const Expr offsets = unsqueeze(a, -2) - unsqueeze(b, -3);
        return squeeze(euclideanNorm(offsets, {offsets.rank() - 1}), -1);
    }
    const auto squaresOf = [](Expr x) { return sum(x * x, {x.rank() - 1}); };
    const Expr squares = matmul(a * -2, swapAxes(b, -1, -2)) + squaresOf(a) + swapAxes(squaresOf(b), -1, -2);
    // Points that coincide have no slope.
    const Expr coincide = squares <= 0;
    return select(coincide, 0, sqrt(select(coincide, 1, squares)));
}

} // namespace

void addLinearAlgebra(Family family)
{
    family
        .add("matmul", {"a", "b"},
             "The matrix product. Leading axes broadcast, and a vector counts as a row or column.", productOfInputs)
        .attribute(checkedAttribute, 0)
        .autocastsToHalf()
        .kind(OperatorKind::Product)
        .takesComplex();
    family.add("gemm", {"a", "b", "c?"}, "alpha * a @ b + beta * c, where a and b may be transposed.", gemm)
        .autocastsToHalf()
        .attribute("alpha", 1.0)
        .attribute("beta", 1.0)
        .attribute("transA", 0)
        .attribute("transB", 0)
        .kind(OperatorKind::Product)
        .takesComplex();
    family
        .add("grouped_matmul", {"x", "weights", "groups", "bias?"},
             "Multiplies each row by the matrices of the groups that it names.", groupedProduct)
        .autocastsToHalf()
        .attribute("transB", 0);
    family
        .add(
            "cdist", {"a", "b"},
            "The distance from each row of a to each of b. From expands_from rows on, unless that is -1, by a product.",
            distancesOfRows)
        .attribute("expands_from", 26)
        .autocastsToFloat32();
    family.add("einsum", {"operands..."}, "Sums of products, in Einstein's notation.", einsteinSum)
        .autocastsToHalf()
        .required("equation", "ij,jk->ik")
        .kind(OperatorKind::Product)
        .takesComplex();
}

} // namespace backstep::ops
