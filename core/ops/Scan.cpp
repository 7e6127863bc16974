#include "core/ops/Scan.h"

namespace backstep::ops {

using prim::Expr;

/// The scan of neighbouring pairs gives the results at the odd positions, and each even one follows from the one
/// before.
Expr scanned(Expr x, std::int64_t axis, Expr (*combine)(Expr, Expr))
{
    const std::int64_t size = x.size(axis);
    if (size < 2)
        return x;
    const Expr odd = scanned(combine(slice(x, axis, 0, size / 2, 2), slice(x, axis, 1, size / 2, 2)), axis, combine);
    const Expr withOdd = update(x, axis, integer(x.trace(), 1), odd, Combine::Replace, 2);
    const std::int64_t rest = (size - 1) / 2;
    if (rest == 0)
        return withOdd;
    const Expr even = combine(slice(odd, axis, 0, rest), slice(x, axis, 2, rest, 2));
    return update(withOdd, axis, integer(x.trace(), 2), even, Combine::Replace, 2);
}

Expr cumulativeProduct(Expr x, std::int64_t axis)
{
    return scanned(x, axis, [](Expr a, Expr b) { return a * b; });
}

} // namespace backstep::ops
