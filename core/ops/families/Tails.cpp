#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <limits>

// Integrals over one tail of the gamma and the beta distribution. They give the incomplete gamma function, and how a
// sample moves with its parameter while its quantile stays, which is the gradient of a reparameterised draw.
//
// A series would need more terms the larger the parameters are. In the logarithm of the variable, or its log-odds, the
// density is smooth and falls off at least exponentially, so a fixed number of nodes serves all parameters.
namespace backstep::ops {
namespace {

/// The nodes of the trapezoidal rule from a point outwards, on a new last axis. They crowd doubly exponentially at the
/// point, and spread out exponentially.
struct Tail {
    /// The density falls by `rate` at the point and by `finalRate` far from it, and `curvature` bends it.
    Tail(Expr isUpper, Expr rate, Expr curvature, Expr finalRate)
    {
        constexpr std::int64_t nodes = 96;
        constexpr double first = -3.6;
        // After so many of its own lengths an exponential is below the last digit.
        constexpr double lengths = 60;
        const Expr length = 1 / (abs(rate) + sqrt(curvature));
        const Expr reach = lengths * maximum(1 / (finalRate * length), scalarLike(length, 1));
        const Expr spacing = (log(reach) - first) / (nodes - 1);
        const Expr v = first + spacing * cast(iota(rate.trace(), {nodes}), DType::Float64);
        const Expr distances = length * exp(v - exp(-v));
        const Expr direction = select(isUpper, scalarLike(rate, 1), -1);
        offsets = direction * distances;
        weights = direction * distances * (1 + exp(-v)) * spacing;
    }

    /// It is negative for a lower tail. `logDensity` is relative to that at the point.
    Expr integral(Expr logDensity, Expr factor) const { return sum(exp(logDensity) * weights * factor, {-1}); }

    Expr offsets;
    Expr weights;
};

/// In float64, with an axis for the nodes.
Expr withNodeAxis(Expr x)
{
    return unsqueeze(cast(x, DType::Float64), -1);
}

Expr withoutNodeAxis(Expr x, DType dtype)
{
    return cast(squeeze(x, -1), dtype);
}

struct GammaTail {
    GammaTail(Expr a, Expr x)
        : isUpper((x >= a) & (x >= 1)),
          nodes(isUpper, x - a, x, select(isUpper, x, a)),
          logDensity(a * nodes.offsets - x * expm1(nodes.offsets))
    {
    }

    Expr isUpper;
    Tail nodes;
    Expr logDensity;
};

/// PyTorch has no gradient for `a`.
Expr incompleteGamma(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    requireFloat(in[0], "a");
    const Expr a = withNodeAxis(in[0]);
    const Expr x = withNodeAxis(in[1]);
    const GammaTail tail(a, x);
    const Expr density = exp(a * log(x) - x - applied("lgamma", {a}));
    const Expr isAllBelow = equal(a, 0) | isInf(x);
    const Expr isAllAbove = equal(x, 0) | isInf(a);
    const Expr mass =
        select(isAllBelow | isAllAbove, 0, abs(density * tail.nodes.integral(tail.logDensity, scalarLike(x, 1))));
    const Expr isUpper = isAllBelow | tail.isUpper;
    const bool wantsUpper = call.flag("upper");
    const Expr isUndefined = (isAllBelow & isAllAbove) | !((a >= 0) & (x >= 0));
    const Expr y = select(isUndefined, std::numeric_limits<double>::quiet_NaN(),
                          select(wantsUpper ? isUpper : !isUpper, mass, 1 - mass));
    return withGradientOf(in[1], withoutNodeAxis(y, in[1].dtype()), [=](Expr gradient, Expr) {
        const Expr slope = exp((in[0] - 1) * log(in[1]) - in[1] - applied("lgamma", {in[0]}));
        return gradient * (wantsUpper ? -slope : slope);
    });
}

Expr gammaSample(const Call& call)
{
    const Expr concentration = call.input(0);
    const Expr sample = call.input(1);
    requireFloat(concentration, "concentration");
    requireSizes(sample, concentration.sizes(), "sample");
    return withGradientOf(concentration, storableIn(concentration, sample), [=](Expr gradient, Expr) {
        const Expr a = withNodeAxis(concentration);
        const Expr x = withNodeAxis(sample);
        const GammaTail tail(a, x);
        const Expr score = log(x) + tail.nodes.offsets - applied("digamma", {a});
        return gradient * withoutNodeAxis(x * tail.nodes.integral(tail.logDensity, score), concentration.dtype());
    });
}

Expr dirichletSlope(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    requireFloat(in[0], "sample");
    const Expr x = withNodeAxis(in[0]);
    const Expr a = withNodeAxis(in[1]);
    const Expr total = withNodeAxis(in[2]);
    const Expr b = total - a;
    // The tail leads away from the mode, and for a small parameter away from the bend at one half.
    const Expr one = scalarLike(x, 1);
    const Expr isUpper = select(x < 0.5, total * x >= maximum(a, one), total * (1 - x) < maximum(b, one));
    const Tail tail(isUpper, a - total * x, total * x * (1 - x), select(isUpper, b, a));
    const Expr logOdds = log(x) - log1p(-x) + tail.offsets;
    const Expr logShare = applied("log_sigmoid", {logOdds});
    const Expr logDensity = a * (logShare - log(x)) + b * (applied("log_sigmoid", {-logOdds}) - log1p(-x));
    const Expr score = logShare - applied("digamma", {a}) + applied("digamma", {total});
    return withoutNodeAxis(x * tail.integral(logDensity, score), in[0].dtype());
}

} // namespace

void addTails(Family family)
{
    family
        .add("igamma", {"a", "x"}, "The regularised incomplete gamma function. Only x gets a gradient.",
             incompleteGamma)
        .attribute("upper", 0)
        .promotes(Promotion::Float);
    family
        .add("gamma_sample", {"concentration", "sample"},
             "The sample of a gamma distribution, with the gradient that keeps its quantile.", gammaSample)
        .elementwise();
    family
        .add("dirichlet_slope", {"sample", "concentration", "total"},
             "How a share of a Dirichlet sample moves with its concentration, divided by the other shares.",
             dirichletSlope)
        .noGradient();
}

} // namespace backstep::ops
