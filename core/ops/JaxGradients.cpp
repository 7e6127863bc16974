#include "core/ops/JaxGradients.h"

#include "core/ops/Composites.h"

namespace backstep::ops {

Expr jaxAbsoluteValue(Expr x)
{
    return withGradientOf(x, abs(x), [x](Expr gradient, Expr) { return select(x >= 0, gradient, -gradient); });
}

Expr jaxRelu(Expr x)
{
    return withGradientOf(x, maximum(x, scalarLike(x, 0)),
                          [](Expr gradient, Expr y) { return select(y > 0, gradient, 0); });
}

Expr jaxExtreme(Primitive extreme, const Exprs& operands)
{
    Expr result = operands.front();
    for (const Expr b : ArrayRef<Expr>(operands).slice(1)) {
        result =
            withGradient(prim::elementwise(extreme, {result, b}), {result, b}, [a = result, b](Expr gradient, Expr y) {
                const Expr share = select(equal(a, b), 0.5, scalarLike(y, 1));
                return Exprs{gradient * select(equal(a, y), share, 0), gradient * select(equal(b, y), share, 0)};
            });
    }
    return result;
}

Expr jaxClamp(Expr x, Expr low, Expr high)
{
    return withGradient(minimum(maximum(x, low), high), {x, low, high}, [=](Expr gradient, Expr) {
        return Exprs{select((x > low) & (x < high), gradient, 0), select((low > x) & (low < high), gradient, 0),
                     select(high < x, gradient, 0)};
    });
}

Expr jaxQuotient(Expr a, Expr b)
{
    return withGradient(a / b, {a, b}, [=](Expr gradient, Expr) {
        return Exprs{gradient / b, -(gradient * (1 / narrowed(b * b)) * a)};
    });
}

Expr jaxPower(Expr base, Expr exponent)
{
    const Expr power = cast(exponent, base.dtype());
    const bool isWhole = !isFloat(exponent.dtype());
    return withGradient(pow(base, power), {base, power}, [=](Expr gradient, Expr y) {
        const Expr slope = power * pow(base, power - 1);
        return Exprs{gradient * (isWhole ? select(equal(power, 0), 0, slope) : slope),
                     gradient * (log(select(equal(base, 0), 1, base)) * y)};
    });
}

} // namespace backstep::ops
