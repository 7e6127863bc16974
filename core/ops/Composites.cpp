#include "core/ops/Composites.h"

#include <numeric>

namespace backstep::ops {

Dims withSize(Dims sizes, int axis, std::int64_t size)
{
    sizes[axis] = size;
    return sizes;
}

Dims joined(DimsRef first, DimsRef second, DimsRef third)
{
    Dims result = first.vec();
    result.insert(result.end(), second.begin(), second.end());
    result.insert(result.end(), third.begin(), third.end());
    return result;
}

Dims axisRange(int first, int last)
{
    Dims axes(last - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

Expr alongAxis(Expr x, int axis, int rank)
{
    return reshape(x, withSize(Dims(rank, 1), axis, x.count()));
}

Expr positionsAlong(Expr x, int axis)
{
    return iota(x.trace(), withSize(Dims(x.rank(), 1), axis, x.size(axis)));
}

Expr withoutAxes(Expr x, DimsRef axes)
{
    Dims sizes;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (std::ranges::count(axes, axis) == 0)
            sizes.push_back(x.size(axis));
    }
    return reshape(x, sizes);
}

Expr padWith(Expr x, int axis, std::int64_t before, std::int64_t after, Expr value)
{
    Exprs parts{x};
    if (before > 0)
        parts.insert(parts.begin(), broadcast(value, withSize(x.sizes(), axis, before)));
    if (after > 0)
        parts.push_back(broadcast(value, withSize(x.sizes(), axis, after)));
    return parts.size() == 1 ? x : prim::concat(parts, axis);
}

Expr clamp(Expr x, double low, double high)
{
    return minimum(maximum(x, scalarLike(x, low)), scalarLike(x, high));
}

Expr floorMod(Expr a, Expr b)
{
    const Expr remainder = rem(a, b);
    const Expr wraps = ((remainder < 0) & (b > 0)) | ((remainder > 0) & (b < 0));
    return withGradient(select(wraps, remainder + b, remainder), {a, b}, [=](Expr gradient, Expr) {
        const Expr quotient = select(equal(b, 0), a / b, round((a - remainder) / b) - cast(wraps, a.dtype()));
        return Exprs{gradient, -gradient * quotient};
    });
}

Expr productUnlessZero(Expr a, Expr b)
{
    return select(equal(b, 0), 0, a * b);
}

Expr mean(Expr x, DimsRef axes)
{
    double count = 1;
    for (const std::int64_t axis : axes)
        count *= static_cast<double>(x.size(axis));
    return sum(x, axes) / count;
}

Expr inverseRoot(Expr x)
{
    return withGradientOf(x, 1 / sqrt(x), [](Expr gradient, Expr y) { return -0.5 * gradient * (y * y * y); });
}

Expr euclideanNorm(Expr x, DimsRef axes)
{
    if (isComplex(x.dtype()))
        return euclideanNorm(abs(x), axes);
    return withGradientOf(x, sqrt(sum(x * x, axes)),
                          [x](Expr gradient, Expr norm) { return gradient * select(equal(norm, 0), 0, x / norm); });
}

Expr logSoftmax(Expr x, int axis)
{
    const Expr shifted = x - reduce(Primitive::ReduceMax, x, {axis});
    return withGradientOf(x, shifted - log(sum(exp(shifted), {axis})),
                          [axis](Expr gradient, Expr y) { return gradient - exp(y) * sum(gradient, {axis}); });
}

Expr applied(std::string_view op, const Exprs& inputs, const Attributes& attributes)
{
    const Operator& definition = *findOperator(op);
    return definition.compute(Call(definition, attributes, inputs.front().trace(), inputs, 1)).front();
}

Expr withGradientOf(Expr x, Expr result, std::function<Expr(Expr gradient, Expr result)> rule)
{
    return withGradient(result, {x},
                        [rule = std::move(rule)](Expr gradient, Expr y) { return Exprs{rule(gradient, y)}; });
}

} // namespace backstep::ops
