#include "core/primitives/Formulas.h"

#include "core/primitives/Complex.h"

#include <limits>
#include <numbers>

namespace backstep::prim {
namespace {

/// Beyond this, x² ± 1 rounds to x² in either float type.
constexpr double HugeArgument = 1e9;

/// exp(x) / 2, which is finite for a little longer than exp(x) is.
Expr halfExp(Expr x)
{
    const Expr root = exp(0.5 * x);
    return 0.5 * root * root;
}

} // namespace

Expr signBit(Expr x)
{
    return (x < 0) | (1 / x < 0);
}

Expr hypotValue(Expr a, Expr b)
{
    // Scaling by a power of two keeps the squares in range and rounds nothing.
    const bool isWide = a.dtype() == DType::Float64;
    const double limit = isWide ? 0x1p500 : 0x1p60;
    const double step = isWide ? 0x1p600 : 0x1p90;
    const Expr larger = maximum(abs(a), abs(b));
    const Expr scale = select(larger > limit, 1 / step, select(larger < 1 / limit, step, scalarLike(a, 1)));
    const Expr x = a * scale;
    const Expr y = b * scale;
    return select(isInf(a) | isInf(b), std::numeric_limits<double>::infinity(), sqrt(x * x + y * y) / scale);
}

Expr atan2Value(Expr y, Expr x)
{
    // Two zeros or two infinities have an angle, though they have no ratio.
    const Expr ratio = select(equal(y, 0) & !isNan(x), 0, select(isInf(x) & isInf(y), 1, abs(y / x)));
    const Expr acute = elementwise(Primitive::Atan, {ratio});
    const Expr magnitude = select(signBit(x), std::numbers::pi - acute, acute);
    return select(signBit(y), -magnitude, magnitude);
}

Expr sinhValue(Expr x)
{
    if (isComplex(x.dtype()))
        return turnedRight(sin(turnedLeft(x)));
    const Expr grown = expm1(abs(x));
    const Expr magnitude = select(isInf(grown), halfExp(abs(x)), 0.5 * (grown + grown / (grown + 1)));
    return select(x < 0, -magnitude, magnitude);
}

Expr coshValue(Expr x)
{
    if (isComplex(x.dtype()))
        return cos(turnedLeft(x));
    const Expr grown = exp(abs(x));
    return select(isInf(grown), halfExp(abs(x)), 0.5 * (grown + 1 / grown));
}

Expr asinhValue(Expr x)
{
    if (isComplex(x.dtype()))
        return turnedRight(elementwise(Primitive::Asin, {turnedLeft(x)}));
    const Expr size = abs(x);
    const Expr magnitude =
        select(size > HugeArgument, log(size) + std::numbers::ln2, log1p(size + x * x / (1 + sqrt(1 + x * x))));
    return select(x < 0, -magnitude, magnitude);
}

Expr acoshValue(Expr x)
{
    if (!isComplex(x.dtype()))
        return select(x > HugeArgument, log(x) + std::numbers::ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
    const Expr angle = elementwise(Primitive::Acos, {x});
    return select(signBit(imaginaryPart(x)), turnedRight(angle), turnedLeft(angle));
}

} // namespace backstep::prim
