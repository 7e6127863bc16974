#include "core/jit/complex/Parts.h"

#include "core/primitives/Formulas.h"

#include <stdexcept>

namespace backstep {
namespace {

using prim::Expr;

ComplexParts operator-(const ComplexParts& z)
{
    return {-z.real, -z.imaginary};
}

ComplexParts productOfParts(const ComplexParts& a, const ComplexParts& b, Expr (*times)(Expr, Expr) = prim::operator*)
{
    return {times(a.real, b.real) - times(a.imaginary, b.imaginary),
            times(a.real, b.imaginary) + times(a.imaginary, b.real)};
}

ComplexParts chosenParts(Expr condition, const ComplexParts& ifTrue, const ComplexParts& ifFalse)
{
    return {select(condition, ifTrue.real, ifFalse.real), select(condition, ifTrue.imaginary, ifFalse.imaginary)};
}

Expr isRealNumber(const ComplexParts& z, double value)
{
    return equal(z.real, value) & equal(z.imaginary, 0);
}

/// By Smith's method, which squares nothing and so does not overflow early.
ComplexParts complexQuotient(const ComplexParts& a, const ComplexParts& b)
{
    const Expr isFlat = abs(b.real) >= abs(b.imaginary);
    const Expr larger = select(isFlat, b.real, b.imaginary);
    const Expr smaller = select(isFlat, b.imaginary, b.real);
    const Expr ratio = smaller / larger;
    const Expr divisor = larger + smaller * ratio;
    const ComplexParts scaled = chosenParts(isFlat, {a.real + a.imaginary * ratio, a.imaginary - a.real * ratio},
                                            {a.real * ratio + a.imaginary, a.imaginary * ratio - a.real});
    return chosenParts(isRealNumber(b, 0), {a.real / 0.0, a.imaginary / 0.0},
                       {scaled.real / divisor, scaled.imaginary / divisor});
}

/// a * b, and `b` where that is 0, so that a real number that overflows stays real.
Expr productKeepingZero(Expr a, Expr b)
{
    return select(equal(b, 0), b, a * b);
}

ComplexParts complexExp(const ComplexParts& z)
{
    const Expr size = exp(z.real);
    return {size * cos(z.imaginary), productKeepingZero(size, sin(z.imaginary))};
}

ComplexParts complexExpm1(const ComplexParts& z)
{
    const Expr halfSine = sin(z.imaginary / 2);
    return {expm1(z.real) * cos(z.imaginary) - 2 * halfSine * halfSine, complexExp(z).imaginary};
}

ComplexParts complexLog(const ComplexParts& z)
{
    return {log(hypotValue(z.real, z.imaginary)), atan2Value(z.imaginary, z.real)};
}

ComplexParts complexLog1p(const ComplexParts& z)
{
    const auto [x, y] = z;
    const ComplexParts plain = complexLog({1 + x, y});
    return {select(abs(x) + abs(y) < 0.5, log1p(x * (2 + x) + y * y) / 2, plain.real), plain.imaginary};
}

ComplexParts complexSqrt(const ComplexParts& z)
{
    const auto [x, y] = z;
    const Expr larger = sqrt(abs(x) / 2 + hypotValue(x, y) / 2);
    const Expr smaller = select(equal(larger, 0) | isInf(y), abs(y), abs(y) / (2 * larger));
    const Expr height = select(x < 0, larger, smaller);
    return {select(x < 0, smaller, larger), select(signBit(y), -height, height)};
}

ComplexParts complexPower(const ComplexParts& base, const ComplexParts& exponent)
{
    const Expr zero = scalarLike(base.real, 0);
    ComplexParts result = complexExp(productOfParts(exponent, complexLog(base)));
    result = chosenParts(isRealNumber(base, 0) & (exponent.real > 0), {zero, zero}, result);
    // The usual exponents, and those of their slopes, are exact.
    result = chosenParts(isRealNumber(exponent, 2), productOfParts(base, base), result);
    result = chosenParts(isRealNumber(exponent, 1), base, result);
    return chosenParts(isRealNumber(exponent, 0), {scalarLike(zero, 1), zero}, result);
}

ComplexParts complexTanh(const ComplexParts& z)
{
    const Expr t = tanh(z.real);
    const Expr u = prim::elementwise(Primitive::Tan, {z.imaginary});
    const Expr c = coshValue(z.real);
    const Expr divisor = 1 + t * t * u * u;
    return {t * (1 + u * u) / divisor, u / c / c / divisor};
}

ComplexParts complexAtanh(const ComplexParts& z)
{
    const ComplexParts above = complexLog1p(z);
    const ComplexParts below = complexLog1p(-z);
    return {(above.real - below.real) / 2, (above.imaginary - below.imaginary) / 2};
}

/// -i f(i z), which makes tan of tanh and atan of atanh.
ComplexParts circularOf(ComplexParts (*hyperbolic)(const ComplexParts&), const ComplexParts& z)
{
    const ComplexParts turned = hyperbolic({-z.imaginary, z.real});
    return {turned.imaginary, -turned.real};
}

/// By Kahan's formulas, which are right on both sides of the branch cuts.
ComplexParts complexAsinOrAcos(Primitive primitive, const ComplexParts& z)
{
    const ComplexParts left = complexSqrt({1 - z.real, -z.imaginary});
    const ComplexParts right = complexSqrt({1 + z.real, z.imaginary});
    const Expr height = asinhValue(left.real * right.imaginary - left.imaginary * right.real);
    if (primitive == Primitive::Asin)
        return {atan2Value(z.real, productOfParts(left, right).real), height};
    return {2 * atan2Value(left.real, right.real), -height};
}

} // namespace

ComplexParts complexElementwise(Primitive primitive, const ComplexParts& a, const ComplexParts& b)
{
    const auto [x, y] = a;
    switch (primitive) {
    case Primitive::Neg: return -a;
    case Primitive::Conjugate: return {x, -y};
    case Primitive::Add: return {x + b.real, y + b.imaginary};
    case Primitive::Sub: return {x - b.real, y - b.imaginary};
    case Primitive::Mul: return productOfParts(a, b);
    case Primitive::Div: return complexQuotient(a, b);
    case Primitive::Pow: return complexPower(a, b);
    case Primitive::Sqrt: return complexSqrt(a);
    case Primitive::Exp: return complexExp(a);
    case Primitive::Expm1: return complexExpm1(a);
    case Primitive::Log: return complexLog(a);
    case Primitive::Log1p: return complexLog1p(a);
    case Primitive::Sin: return {productKeepingZero(coshValue(y), sin(x)), cos(x) * sinhValue(y)};
    case Primitive::Cos: return {cos(x) * coshValue(y), -productKeepingZero(sinhValue(y), sin(x))};
    case Primitive::Tan: return circularOf(complexTanh, a);
    case Primitive::Tanh: return complexTanh(a);
    case Primitive::Asin:
    case Primitive::Acos: return complexAsinOrAcos(primitive, a);
    case Primitive::Atan: return circularOf(complexAtanh, a);
    default: throw std::logic_error(std::string(primitiveName(primitive)) + " has no complex form");
    }
}

ComplexParts complexMatmul(const ComplexParts& a, const ComplexParts& b)
{
    return productOfParts(a, b, prim::matmul);
}

ComplexParts complexProductAlong(ComplexParts x, int axis)
{
    const auto stretch = [&](std::int64_t start, std::int64_t length) {
        return ComplexParts{slice(x.real, axis, start, length), slice(x.imaginary, axis, start, length)};
    };
    if (x.real.size(axis) == 0)
        return {reduce(Primitive::ReduceProduct, x.real, {axis}), sum(x.imaginary, {axis})};
    // Each round multiplies one half by the other, and passes an odd element on.
    while (x.real.size(axis) > 1) {
        const std::int64_t half = x.real.size(axis) / 2;
        const ComplexParts products = productOfParts(stretch(0, half), stretch(half, half));
        if (x.real.size(axis) % 2 == 0) {
            x = products;
            continue;
        }
        const ComplexParts odd = stretch(2 * half, 1);
        x = {prim::concat({products.real, odd.real}, axis), prim::concat({products.imaginary, odd.imaginary}, axis)};
    }
    return x;
}

} // namespace backstep
