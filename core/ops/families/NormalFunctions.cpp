#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <numbers>

// The relatives of the error function that keep their digits in the tails. They work in float64.
namespace backstep::ops {
namespace {

/// The slope of erf at 0.
constexpr double ErfSlope = 2 * std::numbers::inv_sqrtpi;

Expr widenedFloats(Expr x)
{
    requireFloat(x, "x");
    return cast(x, DType::Float64);
}

Expr erfcxValue(Expr x)
{
    // From here on erfc nears its underflow, and the asymptotic series needs few terms.
    constexpr double far = 25;
    constexpr int terms = 7;
    Expr series = scalarLike(x, 1);
    for (int term = terms; term > 0; --term)
        series = 1 - series * (term - 0.5) / (x * x);
    return select(x > far, series * std::numbers::inv_sqrtpi / x, exp(x * x) * applied("erfc", {x}));
}

Expr scaledComplementaryError(Expr x)
{
    return withGradientOf(x, cast(erfcxValue(widenedFloats(x)), x.dtype()),
                          [x](Expr gradient, Expr y) { return (2 * x * y - ErfSlope) * gradient; });
}

Expr logNormalDistribution(Expr x)
{
    const Expr t = widenedFloats(x) / std::numbers::sqrt2;
    const Expr scaledTail = erfcxValue(abs(t)) / 2;
    const Expr y = select(t < 0, log(scaledTail) - t * t, log1p(-scaledTail * exp(-(t * t))));
    return withGradientOf(x, cast(y, x.dtype()), [x](Expr gradient, Expr result) {
        return gradient * (ErfSlope * std::numbers::sqrt2 / 4) * exp(-(result + x * x * 0.5));
    });
}

/// `rest` is 1 - |x|, which may have more digits than `x` has. Halley's method refines Winitzki's approximation, which
/// has three.
Expr inverseErfValue(Expr x, Expr rest, DType wanted)
{
    constexpr double shape = 0.147;
    const Expr isCentral = rest > 0.5;
    const Expr w = -select(isCentral, log1p(-(x * x)), log(rest * (2 - rest)));
    const Expr t = 2 / (std::numbers::pi * shape) - w / 2;
    const Expr root = sqrt(t * t + w / shape);
    Expr y = sqrt(select(isCentral, w / shape / (root + t), root - t));
    for (int step = 0; step < (wanted == DType::Float64 ? 3 : 2); ++step) {
        const Expr newton =
            select(isCentral, erf(y) - abs(x), rest - applied("erfc", {y})) / (ErfSlope * exp(-(y * y)));
        y = y - newton / (1 + y * newton);
    }
    return select(equal(rest, 0), x / 0.0, select(x < 0, -y, y));
}

Expr inverseError(Expr given)
{
    const Expr x = widenedFloats(given);
    return withGradientOf(given, cast(inverseErfValue(x, 1 - abs(x), given.dtype()), given.dtype()),
                          [](Expr gradient, Expr y) { return exp(y * y) / ErfSlope * gradient; });
}

Expr normalQuantile(Expr given)
{
    const Expr p = widenedFloats(given);
    const Expr y = std::numbers::sqrt2 * inverseErfValue(2 * p - 1, 2 * minimum(p, 1 - p), given.dtype());
    return withGradientOf(given, cast(y, given.dtype()), [](Expr gradient, Expr result) {
        return gradient * (2 * std::numbers::sqrt2 / ErfSlope) * exp(result * result * 0.5);
    });
}

} // namespace

void addNormalFunctions(Family family)
{
    family.fromHereOn().elementwise().promotes(Promotion::Float);
    family.add("erfcx", "exp(x * x) * erfc(x), without its overflow.", scaledComplementaryError);
    family.add("erfinv", "The inverse of the error function.", inverseError)
        .autocastsToFloat32()
        .domain(Domain::InsideUnit);
    family.add("log_ndtr", "The logarithm of the normal distribution function.", logNormalDistribution);
    family.add("ndtri", "The inverse of the normal distribution function.", normalQuantile);
}

} // namespace backstep::ops
