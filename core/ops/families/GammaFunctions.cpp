#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

// Each is an asymptotic series at x + 10, brought back by its recurrence, and reflected below 0. They work in float64,
// since the terms nearly cancel.
namespace backstep::ops {
namespace {

constexpr int GammaShift = 10;
/// B2, B4 and so on.
constexpr std::array BernoulliNumbers{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};

/// The sum of (q + k)^-s, for q above 0, by the Euler-Maclaurin formula.
Expr zetaOfPositive(Expr s, Expr q)
{
    const Expr z = q + GammaShift;
    const Expr last = pow(z, -s);
    Expr total = pow(z, 1 - s) / (s - 1) + 0.5 * last;
    Expr term = last * s / (2 * z);
    for (int order = 2; const double number : BernoulliNumbers) {
        total = total + term * number;
        term = term * (s + (order - 1)) * (s + order) / (z * z * ((order + 1) * (order + 2)));
        order += 2;
    }
    for (int step = GammaShift - 1; step >= 0; --step)
        total = total + pow(q + step, -s);
    return total;
}

/// PyTorch has no gradient for `s`.
Expr hurwitzZeta(Expr givenS, Expr givenQ)
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    requireFloat(givenQ, "b");
    const Expr s = cast(givenS, DType::Float64);
    const Expr q = cast(givenQ, DType::Float64);
    // Below 0 the terms are those from the fraction of q upwards, and finitely many from its complement downwards.
    const Expr fraction = q - floor(q);
    const Expr below =
        (1 - 2 * rem(s, scalarLike(s, 2))) * (zetaOfPositive(s, 1 - fraction) - zetaOfPositive(s, 1 - q));
    const Expr total = zetaOfPositive(s, select(q < 0, fraction, q)) + select(q < 0, below, 0);
    const Expr isPole = (q <= 0) & equal(q, floor(q));
    const Expr isUndefined = (s < 1) | ((s > 1) & (q < 0) & !isPole & !equal(s, floor(s)));
    const Expr y =
        select(isUndefined, std::numeric_limits<double>::quiet_NaN(), select(isPole | equal(s, 1), infinity, total));
    return withGradientOf(givenQ, cast(y, givenQ.dtype()),
                          [=](Expr gradient, Expr) { return gradient * -givenS * hurwitzZeta(givenS + 1, givenQ); });
}

Expr reflectedToPositive(Expr x)
{
    return select(x < 0, 1 - x, abs(x));
}

Expr digamma(Expr given)
{
    requireFloat(given, "x");
    const Expr x = cast(given, DType::Float64);
    const Expr positive = reflectedToPositive(x);
    const Expr z = positive + GammaShift;
    Expr y = log(z) - 0.5 / z;
    Expr power = scalarLike(z, 1);
    for (int order = 2; const double number : BernoulliNumbers) {
        power = power / (z * z);
        y = y - power * (number / order);
        order += 2;
    }
    for (int step = 0; step < GammaShift; ++step)
        y = y - 1 / (positive + step);
    const Expr turn = std::numbers::pi * (x - round(x));
    const Expr reflected = select(equal(turn, 0), std::numeric_limits<double>::quiet_NaN(),
                                  y - std::numbers::pi / prim::elementwise(Primitive::Tan, {turn}));
    y = select(x < 0, reflected, select(equal(x, 0), -1 / x, y));
    return withGradientOf(given, cast(y, given.dtype()),
                          [given](Expr gradient, Expr) { return gradient * hurwitzZeta(scalarLike(given, 2), given); });
}

Expr logGamma(Expr given)
{
    constexpr double pi = std::numbers::pi;
    requireFloat(given, "x");
    const Expr x = cast(given, DType::Float64);
    const Expr positive = reflectedToPositive(x);
    const Expr z = positive + GammaShift;
    Expr y = (z - 0.5) * log(z) - z + 0.5 * std::log(2 * pi);
    Expr power = 1 / z;
    for (int order = 2; const double number : BernoulliNumbers) {
        y = y + power * (number / (order * (order - 1)));
        power = power / (z * z);
        order += 2;
    }
    for (int step = 0; step < GammaShift; ++step)
        y = y - log(positive + step);
    y = select(isInf(x), abs(x), select(x < 0, log(pi / abs(sin(pi * (x - round(x))))) - y, y));
    return withGradientOf(given, cast(y, given.dtype()),
                          [given](Expr gradient, Expr) { return gradient * digamma(given); });
}

} // namespace

void addGammaFunctions(Family family)
{
    family.fromHereOn().elementwise().promotes(Promotion::Float);
    family.add("lgamma", "The logarithm of the absolute value of the gamma function.", logGamma);
    family.add("digamma", "The derivative of lgamma.", digamma);
    family.add("zeta", "Hurwitz's zeta function, the sum of (b + k)^-a. Only b gets a gradient.", hurwitzZeta);
}

} // namespace backstep::ops
