#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Operands.h"
#include "core/primitives/Formulas.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace backstep::ops {
namespace {

template <Primitive Function>
Expr ofPrimitive(Expr x)
{
    return prim::elementwise(Function, {x});
}

/// In TensorFlow a gradient of 0 stays 0 here and in `rsqrt`, so masking the result guards either.
Expr squareRoot(const Call& call)
{
    const Expr x = call.input(0);
    if (!followsTensorFlow(call))
        return sqrt(x);
    return withGradientOf(x, sqrt(x),
                          [](Expr gradient, Expr y) { return select(equal(gradient, 0), 0, 0.5 * gradient / y); });
}

Expr inverseSquareRoot(const Call& call)
{
    const Expr x = call.input(0);
    if (!followsTensorFlow(call))
        return inverseRoot(x);
    return withGradientOf(x, 1 / sqrt(x), [](Expr gradient, Expr y) {
        return select(equal(gradient, 0), 0, -0.5 * (y * y) * (y * gradient));
    });
}

/// PyTorch takes the slope from the result, which loses it where that rounds to -1.
Expr exponentialMinusOne(const Call& call)
{
    const Expr x = call.input(0);
    if (!followsTensorFlow(call))
        return expm1(x);
    return withGradientOf(x, expm1(x), [x](Expr gradient, Expr) { return gradient * exp(x); });
}

/// The nearest power of the base is divided out first, so that a power itself gives a whole number.
Expr logarithm(const Call& call)
{
    const Expr x = call.input(0);
    if (!call.hasAttribute("base"))
        return log(x);
    const double base = call.real("base");
    if (base <= 1 || !std::isfinite(base))
        fail("attribute 'base' must be above 1, but is {}", base);
    const double unit = std::log(base);
    if (isComplex(x.dtype()))
        return log(x) / unit;
    const double smallest =
        x.dtype() == DType::Float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    const Expr whole = clamp(round(log(x) / unit), std::ceil(std::log(smallest) / unit),
                             std::floor(std::log(traitsOf(heldAs(x.dtype())).largest / 1.5) / unit));
    return withGradientOf(x, whole + log(x / pow(scalarLike(x, base), whole)) / unit,
                          [=](Expr gradient, Expr) { return gradient / (x * unit); });
}

/// Where 1 - erf(x) would cancel, by the even part of Laplace's continued fraction.
Expr complementaryError(Expr x)
{
    // Up to `start`, 1 - erf(x) loses no more than two digits, and there `terms` reach the precision of the dtype.
    const bool isWide = x.dtype() == DType::Float64;
    const double start = isWide ? 1.75 : 1.25;
    const int terms = isWide ? 32 : 12;
    constexpr double zeroFrom = 28;
    const Expr far = clamp(x, start, zeroFrom);
    const Expr doubledSquare = 2 * far * far;
    Expr fraction = doubledSquare + (4 * terms + 1);
    for (int term = terms; term > 0; --term)
        fraction = doubledSquare + (4 * term - 3) - (2 * term - 1) * 2 * term / fraction;
    // The square of a short number is exact, which matters in so large an exponent.
    const Expr near = round(far * 64) / 64;
    const Expr small = exp(-(near * near)) * (exp((near - far) * (near + far)) * far / fraction);
    constexpr double scale = 2 * std::numbers::inv_sqrtpi;
    return withGradientOf(x, select(x > start, scale * small, 1 - erf(x)),
                          [=](Expr gradient, Expr) { return -scale * exp(-(x * x)) * gradient; });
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
    return withGradientOf(x, asinhValue(x), [x](Expr gradient, Expr) { return gradient / sqrt(x * x + 1); });
}

/// Below -1, TensorFlow's gradient is NaN as the result is, and PyTorch's is finite.
Expr areaCosine(const Call& call)
{
    const Expr x = call.input(0);
    const bool readsResult = followsTensorFlow(call);
    return withGradientOf(x, acoshValue(x), [=](Expr gradient, Expr result) {
        if (isComplex(x.dtype()))
            return gradient / (sqrt(x + 1) * sqrt(x - 1));
        return gradient / (readsResult ? sinhValue(result) : sqrt(x * x - 1));
    });
}

Expr areaTangent(Expr x)
{
    return withGradientOf(x, 0.5 * (log1p(x) - log1p(-x)), [x](Expr gradient, Expr) { return gradient / (1 - x * x); });
}

/// The gradient at the origin is 0 in PyTorch, and NaN in TensorFlow and JAX.
Expr angleOf(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr y = in[0];
    const Expr x = in[1];
    const bool guardsOrigin = !followsTensorFlow(call) && !followsJax(call);
    return withGradient(atan2Value(y, x), {y, x}, [=](Expr gradient, Expr) {
        const Expr squared = x * x + y * y;
        const Expr scale = guardsOrigin ? select(equal(squared, 0), 0, 1 / squared) : 1 / squared;
        return Exprs{gradient * x * scale, gradient * -y * scale};
    });
}

Expr timesLog(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr a = in[0];
    const Expr b = in[1];
    if (followsTensorFlow(call)) {
        return withGradient(productUnlessZero(log(b), a), in, [=](Expr gradient, Expr) {
            return Exprs{gradient * log(b), gradient * select(equal(a, 0), 0, a / b)};
        });
    }
    const auto product = [b](Expr factor) { return select(equal(factor, 0) & !isNan(b), 0, factor * log(b)); };
    return withGradient(product(a), {a, b}, [=](Expr gradient, Expr) {
        return Exprs{select(equal(a, 0) & (b <= 0), 0, product(gradient)), gradient * a / b};
    });
}

} // namespace

void addFunctions(Family family)
{
    family.fromHereOn().elementwise().promotes(Promotion::Float);
    withConventions(family.add("sqrt", {"x"}, "The square root.", squareRoot))
        .domain(Domain::NonNegative)
        .takesComplex();
    family.add("exp", "e to the power of x.", ofPrimitive<Primitive::Exp>)
        .autocastsToFloat32()
        .domain(Domain::Exponent)
        .takesComplex();
    family.add("log", {"x"}, "The natural logarithm, or that to a base.", logarithm)
        .optional("base", 2.0)
        .autocastsToFloat32()
        .domain(Domain::Positive)
        .takesComplex();
    family.add("erf", "The error function.", ofPrimitive<Primitive::Erf>);
    family.add("erfc", "1 - erf(x), exact in the tail.", complementaryError);
    family.add("sin", "The sine.", ofPrimitive<Primitive::Sin>).takesComplex();
    family.add("cos", "The cosine.", ofPrimitive<Primitive::Cos>).takesComplex();
    family.add("tan", "The tangent.", ofPrimitive<Primitive::Tan>).autocastsToFloat32().takesComplex();
    family.add("asin", "The inverse sine.", ofPrimitive<Primitive::Asin>)
        .autocastsToFloat32()
        .domain(Domain::InsideUnit)
        .takesComplex();
    family.add("acos", "The inverse cosine.", ofPrimitive<Primitive::Acos>)
        .autocastsToFloat32()
        .domain(Domain::InsideUnit)
        .takesComplex();
    family.add("atan", "The inverse tangent.", ofPrimitive<Primitive::Atan>).takesComplex();
    family.add("sinh", "The hyperbolic sine.", hyperbolicSine).autocastsToFloat32().takesComplex();
    family.add("cosh", "The hyperbolic cosine.", hyperbolicCosine).autocastsToFloat32().takesComplex();
    family.add("asinh", "The inverse hyperbolic sine.", areaSine).takesComplex();
    withConventions(family.add("acosh", {"x"}, "The inverse hyperbolic cosine.", areaCosine))
        .domain(Domain::AboveOne)
        .takesComplex();
    family.add("atanh", "The inverse hyperbolic tangent.", areaTangent).domain(Domain::InsideUnit).takesComplex();
    withConventions(family.add("atan2", {"a", "b"}, "The angle of the point (b, a).", angleOf));
    withConventions(family.add("rsqrt", {"x"}, "1 / sqrt(x)", inverseSquareRoot))
        .autocastsToFloat32()
        .domain(Domain::Positive)
        .takesComplex();
    withConventions(family.add("expm1", {"x"}, "exp(x) - 1, exact near 0.", exponentialMinusOne))
        .autocastsToFloat32()
        .domain(Domain::Exponent)
        .takesComplex();
    family.add("log1p", "log(1 + x), exact near 0.", ofPrimitive<Primitive::Log1p>)
        .autocastsToFloat32()
        .domain(Domain::AboveMinusOne)
        .takesComplex();
    withConventions(family.add("xlogy", {"a", "b"}, "a * log(b), and 0 where a is.", timesLog));
}

} // namespace backstep::ops
