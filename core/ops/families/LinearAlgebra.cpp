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

} // namespace

void addLinearAlgebra(Family family)
{
    family.add("matmul", "The matrix product. Leading axes broadcast, and a vector counts as a row or column.",
               matrixProduct);
    family.add("gemm", {"a", "b", "c?"}, "alpha * a @ b + beta * c, where a and b may be transposed.", gemm)
        .attribute("alpha", 1.0)
        .attribute("beta", 1.0)
        .attribute("transA", 0)
        .attribute("transB", 0);
    family.add("einsum", {"operands..."}, "Sums of products, in Einstein's notation.", einsteinSum)
        .required("equation", "ij,jk->ik");
}

} // namespace backstep::ops
