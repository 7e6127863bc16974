#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <numbers>

namespace backstep::ops {
namespace {

/// Beyond this, x² ± 1 rounds to x² in either float type.
constexpr double HugeArgument = 1e9;

template <Primitive Function>
Expr applied(Expr x)
{
    return prim::elementwise(Function, {x});
}

/// exp(x) / 2, which is finite for a little longer than exp(x) is.
Expr halfExp(Expr x)
{
    const Expr root = exp(0.5 * x);
    return 0.5 * root * root;
}

Expr sinhValue(Expr x)
{
    const Expr grown = expm1(abs(x));
    const Expr magnitude = select(isInf(grown), halfExp(abs(x)), 0.5 * (grown + grown / (grown + 1)));
    return select(x < 0, -magnitude, magnitude);
}

Expr coshValue(Expr x)
{
    const Expr grown = exp(abs(x));
    return select(isInf(grown), halfExp(abs(x)), 0.5 * (grown + 1 / grown));
}

Expr hyperbolicSine(Expr x)
{
    return withGradientOf(x, sinhValue(x), [x](Expr gradient, Expr) { return gradient * coshValue(x); });
}

Expr hyperbolicCosine(Expr x)
{
    return withGradientOf(x, coshValue(x), [x](Expr gradient, Expr) { return gradient * sinhValue(x); });
}

Expr areaSine(Expr x)
{
    const Expr size = abs(x);
    const Expr magnitude =
        select(size > HugeArgument, log(size) + std::numbers::ln2, log1p(size + x * x / (1 + sqrt(1 + x * x))));
    return withGradientOf(x, select(x < 0, -magnitude, magnitude),
                          [x](Expr gradient, Expr) { return gradient / sqrt(x * x + 1); });
}

Expr areaCosine(Expr x)
{
    const Expr y = select(x > HugeArgument, log(x) + std::numbers::ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
    return withGradientOf(x, y, [x](Expr gradient, Expr) { return gradient / sqrt(x * x - 1); });
}

Expr areaTangent(Expr x)
{
    return withGradientOf(x, 0.5 * (log1p(x) - log1p(-x)), [x](Expr gradient, Expr) { return gradient / (1 - x * x); });
}

} // namespace

void addFunctions(Family family)
{
    family.add("sqrt", "The square root.", applied<Primitive::Sqrt>);
    family.add("exp", "e to the power of x.", applied<Primitive::Exp>);
    family.add("log", "The natural logarithm.", applied<Primitive::Log>);
    family.add("erf", "The error function.", applied<Primitive::Erf>);
    family.add("sin", "The sine.", applied<Primitive::Sin>);
    family.add("cos", "The cosine.", applied<Primitive::Cos>);
    family.add("tan", "The tangent.", applied<Primitive::Tan>);
    family.add("asin", "The inverse sine.", applied<Primitive::Asin>);
    family.add("acos", "The inverse cosine.", applied<Primitive::Acos>);
    family.add("atan", "The inverse tangent.", applied<Primitive::Atan>);
    family.add("sinh", "The hyperbolic sine.", hyperbolicSine);
    family.add("cosh", "The hyperbolic cosine.", hyperbolicCosine);
    family.add("asinh", "The inverse hyperbolic sine.", areaSine);
    family.add("acosh", "The inverse hyperbolic cosine.", areaCosine);
    family.add("atanh", "The inverse hyperbolic tangent.", areaTangent);
}

} // namespace backstep::ops
