#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <cmath>
#include <limits>
#include <numbers>

// Bessel's functions of order 0 and 1, by their power series near 0 and by Hankel's expansion far from it. They work in
// float64. Where the two meet, J and Y have 11 digits.
namespace backstep::ops {
namespace {

/// The coefficients begin with the constant one.
Expr polynomialAt(Expr x, const std::vector<double>& coefficients)
{
    Expr total = scalarLike(x, coefficients.back());
    for (int power = countOf(coefficients) - 2; power >= 0; --power)
        total = total * x + coefficients[power];
    return total;
}

/// The series of I, or with the `sign` -1 that of J. In those of K and Y each term is weighted by harmonic numbers.
Expr besselSeries(Expr x, int order, double sign, bool isWeighted = false)
{
    constexpr int terms = 36;
    std::vector<double> coefficients;
    double coefficient = 1;
    double weight = order;
    for (int k = 1; k <= terms; ++k) {
        coefficients.push_back(isWeighted ? coefficient * weight : coefficient);
        coefficient *= sign / (k * (k + order));
        weight += 1.0 / k + 1.0 / (k + order);
    }
    const Expr total = polynomialAt(x * x / 4, coefficients);
    return order == 0 ? total : total * x / 2;
}

/// Of the powers of 1 / x.
std::vector<double> hankelCoefficients(int order)
{
    constexpr int terms = 24;
    std::vector<double> coefficients{1};
    for (int k = 1; k < terms; ++k)
        coefficients.push_back(coefficients.back() * (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k));
    return coefficients;
}

Expr besselLogarithm(Expr x)
{
    return log(x / 2) + std::numbers::egamma;
}

/// J, or Y.
Expr oscillatingBessel(Expr x, int order, bool isOfSecondKind)
{
    constexpr double pi = std::numbers::pi;
    constexpr double far = 13;
    Expr near = besselSeries(x, order, -1);
    if (isOfSecondKind) {
        near = (2 * besselLogarithm(x) * near - besselSeries(x, order, -1, true)) / pi;
        near = select(equal(x, 0), -std::numeric_limits<double>::infinity(), order == 0 ? near : near - 2 / (pi * x));
    }
    std::vector<double> even;
    std::vector<double> odd;
    for (const double coefficient : hankelCoefficients(order))
        (even.size() == odd.size() ? even : odd).push_back(coefficient);
    const Expr size = abs(x);
    const Expr phase = size - pi * (0.25 + 0.5 * order + (isOfSecondKind ? 0.5 : 0));
    const Expr wave = sqrt(2 / (pi * size)) * (polynomialAt(-1 / (x * x), even) * cos(phase) -
                                               polynomialAt(-1 / (x * x), odd) / size * sin(phase));
    if (isOfSecondKind)
        return select(x > far, wave, near);
    return select(size > far, order == 0 ? wave : wave * sign(x), near);
}

/// I, times exp(-|x|).
Expr scaledGrowingBessel(Expr x, int order)
{
    constexpr double far = 18;
    const Expr size = abs(x);
    const Expr tail = polynomialAt(-1 / size, hankelCoefficients(order)) / sqrt(2 * std::numbers::pi * size);
    return select(size > far, order == 0 ? tail : tail * sign(x), besselSeries(x, order, 1) * exp(-size));
}

/// K, times exp(x). Its series cancels long before Hankel's holds, so beyond 2 it is an integral over a bell curve,
/// for which the trapezoidal rule is exact to the last digit.
Expr scaledDecayingBessel(Expr x, int order)
{
    constexpr double far = 2;
    constexpr double spacing = 0.3;
    constexpr int nodes = 21;
    Expr integral = zerosLike(x);
    for (int node = 0; node < nodes; ++node) {
        const double squared = node * spacing * node * spacing;
        const Expr height = (node == 0 ? 1 : 2) * spacing * std::exp(-squared) / sqrt(2 * x + squared);
        integral = integral + (order == 0 ? height : height * (1 + squared / x));
    }
    const Expr series = besselSeries(x, order, 1, true) / 2 - besselLogarithm(x) * besselSeries(x, order, 1);
    const Expr near = (order == 0 ? series : 1 / x - series) * exp(x);
    return select(x > far, integral, select(equal(x, 0), std::numeric_limits<double>::infinity(), near));
}

struct BesselFunction {
    /// 'j', 'y', 'i' or 'k'
    char kind = 'j';
    int order = 0;
    bool isScaled = false;

    Expr valueAt(Expr x) const
    {
        if (kind == 'j' || kind == 'y')
            return oscillatingBessel(x, order, kind == 'y');
        const Expr scaled = kind == 'i' ? scaledGrowingBessel(x, order) : scaledDecayingBessel(x, order);
        return isScaled ? scaled : scaled * exp(kind == 'i' ? abs(x) : -x);
    }

    /// It follows from the value `y` and from the function of the other order.
    Expr slopeAt(Expr x, Expr y) const
    {
        const Expr other = BesselFunction{kind, 1 - order, isScaled}(x);
        const bool rises = kind == 'i' || (order == 1 && kind != 'k');
        Expr slope = rises ? other : -other;
        if (isScaled)
            slope = kind == 'i' ? slope - sign(x) * y : slope + y;
        if (order == 0)
            return slope;
        if (kind == 'k')
            return slope - y / x;
        const double atZero = kind == 'y' ? std::numeric_limits<double>::infinity() : 0.5;
        return select(equal(x, 0), atZero, slope - y / select(equal(x, 0), 1, x));
    }

    Expr operator()(Expr x) const
    {
        return withGradientOf(x, cast(valueAt(cast(x, DType::Float64)), x.dtype()),
                              [*this, x](Expr gradient, Expr y) { return gradient * slopeAt(x, y); });
    }
};

Expr bessel(const Call& call)
{
    requireFloat(call.input(0), "x");
    const char kind = choice(call, "kind", {"j", "y", "i", "k"}).front();
    if (call.integer("order") != 0 && call.integer("order") != 1)
        fail("order must be 0 or 1, but is {}", call.integer("order"));
    if (call.flag("scaled") && (kind == 'j' || kind == 'y'))
        fail("only the kinds 'i' and 'k' can be scaled");
    return BesselFunction{kind, static_cast<int>(call.integer("order")), call.flag("scaled")}(call.input(0));
}

} // namespace

void addBessel(Family family)
{
    family
        .add("bessel", {"x"}, "Bessel's function J, Y, I or K of order 0 or 1. Scaled, I and K lose their exponential.",
             bessel)
        .attribute("kind", "j")
        .attribute("order", 0)
        .attribute("scaled", 0)
        .elementwise()
        .promotes(Promotion::Float);
}

} // namespace backstep::ops
