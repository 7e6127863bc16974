#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <limits>
#include <numbers>

// Distributions that are sampled by rejection. All attempts are made at once, along a new first axis, and so many that
// fewer than one draw in a billion has none accepted. They work in float64.
namespace backstep::ops {
namespace {

/// `count` tensors of the given sizes, uniform in the open interval from 0 to 1.
Exprs openUniforms(const Call& call, int count, DimsRef sizes)
{
    const Expr all = cast(uniform(call.randomKey(), joined({count}, sizes)), DType::Float64) + 0x1p-25;
    Exprs parts;
    for (int part = 0; part < count; ++part)
        parts.push_back(squeeze(slice(all, 0, part, 1), 0));
    return parts;
}

Expr firstAttempt(Expr attempts)
{
    return squeeze(slice(attempts, 0, 0, 1), 0);
}

Expr firstAccepted(Expr candidates, Expr isAccepted, Expr fallback)
{
    const Expr attempts = integer(candidates.trace(), candidates.size(0));
    const Expr first = reduce(Primitive::ReduceMin, select(isAccepted, positionsAlong(candidates, 0), attempts), {0});
    return squeeze(select(first < attempts, gather(candidates, 0, rem(first, attempts)), fallback), 0);
}

Expr wideParameter(Expr given, std::string_view what)
{
    requireFloat(given, what);
    return cast(detach(given), DType::Float64);
}

/// By Marsaglia and Tsang's method. As in PyTorch, a sample is never below the smallest normal number.
Expr sampleGamma(const Call& call)
{
    constexpr std::int64_t attempts = 8;
    const DType dtype = call.input(0).dtype();
    const Expr a = wideParameter(call.input(0), "concentration");
    const Exprs u = openUniforms(call, 4, joined({attempts}, a.sizes()));
    const Expr d = select(a < 1, a + 1, a) - 1.0 / 3;
    const Expr z = sqrt(-2 * log(u[0])) * cos(2 * std::numbers::pi * u[1]);
    const Expr root = 1 + z / sqrt(9 * d);
    const Expr cube = root * root * root;
    const Expr drawn = firstAccepted(d * cube, log(u[2]) < z * z / 2 + d * (1 - cube + log(cube)), d);
    const double smallest =
        dtype == DType::Float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    return cast(maximum(drawn * select(a < 1, pow(firstAttempt(u[3]), 1 / a), 1), scalarLike(a, smallest)), dtype);
}

/// The hat of Hörmann's transformed rejection, with his names for its parameters.
struct CountHat {
    Expr a;
    Expr b;
    Expr centre;
    /// The logarithm of its height.
    Expr logScale;
};

/// A whole number from 0 to `most`. The hat holds from a mean of 10, and below that the masses are added up.
Expr sampleCount(const Call& call, Expr average, Expr most, const CountHat& hat,
                 const std::function<Expr(Expr count)>& logMass)
{
    constexpr std::int64_t attempts = 16;
    constexpr std::int64_t smallCounts = 40;
    const Exprs u = openUniforms(call, 2, joined({attempts}, average.sizes()));
    const Expr margin = 0.5 - abs(u[0] - 0.5);
    const Expr k = floor((2 * hat.a / margin + hat.b) * (u[0] - 0.5) + hat.centre);
    const Expr isUnder = log(u[1] / (hat.a / (margin * margin) + hat.b)) + hat.logScale <= logMass(k);
    const Expr large = firstAccepted(k, (k >= 0) & (k <= most) & isUnder, floor(average));

    const Expr counts = cast(alongAxis(iota(call.trace(), {smallCounts}), 0, average.rank() + 1), DType::Float64);
    const Expr isPassed = (cumulativeSum(exp(logMass(counts)), 0) < firstAttempt(u[0])) & (counts < most);
    return select(average < 10, squeeze(sum(cast(isPassed, DType::Float64), {0}), 0), large);
}

Expr logFactorial(Expr n)
{
    return applied("lgamma", {n + 1});
}

Expr samplePoisson(const Call& call)
{
    const Expr rate = wideParameter(call.input(0), "rate");
    const Expr b = 0.931 + 2.53 * sqrt(rate);
    const CountHat hat{-0.059 + 0.02483 * b, b, rate + 0.43, log(1.1239 + 1.1328 / (b - 3.4))};
    const auto logMass = [&](Expr k) { return productUnlessZero(log(rate), k) - rate - logFactorial(k); };
    return cast(sampleCount(call, rate, scalarLike(rate, std::numeric_limits<double>::infinity()), hat, logMass),
                call.input(0).dtype());
}

Expr sampleBinomial(const Call& call)
{
    const Expr n = wideParameter(call.input(0), "count");
    const Expr chance = wideParameter(call.input(1), "probability");
    // The rarer outcome is the one that is counted.
    const Expr p = maximum(minimum(chance, 1 - chance), scalarLike(chance, 0));
    const auto logMass = [&](Expr k) {
        return logFactorial(n) - logFactorial(k) - logFactorial(n - k) + productUnlessZero(log(p), k) +
               (n - k) * log1p(-p);
    };
    const Expr deviation = sqrt(n * p * (1 - p));
    const Expr b = 1.15 + 2.53 * deviation;
    const CountHat hat{-0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5,
                       log((2.83 + 5.1 / b) * deviation) + logMass(floor((n + 1) * p))};
    const Expr rarer = sampleCount(call, n * p, n, hat, logMass);
    return cast(select(chance > 0.5, n - rarer, rarer), call.input(0).dtype());
}

} // namespace

void addSamplers(Family family)
{
    family.fromHereOn().random().noGradient();
    family.add("random_gamma", {"concentration"}, "Samples of gamma distributions of scale 1.", sampleGamma);
    family.add("random_poisson", {"rate"}, "Samples of Poisson distributions.", samplePoisson);
    family.add("random_binomial", {"count", "probability"}, "Samples of binomial distributions.", sampleBinomial);
}

} // namespace backstep::ops
