#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/JaxGradients.h"
#include "core/ops/Operands.h"

#include <numbers>

// Most of these state their gradient, because the unused side of a `select` would add 0 × Inf to it.
namespace backstep::ops {
namespace {

Expr floatInput(const Call& call)
{
    requireFloat(call.input(0), "x");
    return call.input(0);
}

/// TensorFlow multiplies by a mask, so an infinite gradient becomes NaN where the unit is off.
Expr relu(const Call& call)
{
    const Expr x = call.input(0);
    if (followsJax(call))
        return jaxRelu(x);
    const bool multiplies = followsTensorFlow(call);
    return withGradientOf(x, maximum(x, scalarLike(x, 0)), [multiplies](Expr gradient, Expr y) {
        return multiplies ? gradient * cast(y > 0, y.dtype()) : select(y <= 0, 0, gradient);
    });
}

Expr leakyRelu(const Call& call)
{
    const Expr x = floatInput(call);
    const double alpha = call.real("alpha");
    return withGradientOf(x, select(x > 0, x, x * alpha),
                          [=](Expr gradient, Expr) { return select(x > 0, gradient, gradient * alpha); });
}

Expr prelu(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr slope = in[1];
    requireBroadcastsTo(slope, x.sizes(), "slope");
    return withGradient(select(x > 0, x, x * slope), in, [=](Expr gradient, Expr) {
        return Exprs{select(x > 0, gradient, gradient * slope), select(x > 0, 0, gradient * x)};
    });
}

Expr thresholdedRelu(const Call& call)
{
    const Expr x = floatInput(call);
    return select(x <= call.real("alpha"), 0, x);
}

/// scale × (x where it is positive, else alpha × (exp(rate × x) - 1))
Expr exponentialUnit(Expr x, double alpha, double scale, double rate)
{
    return withGradientOf(x, select(x > 0, x * scale, expm1(x * rate) * (alpha * scale)), [=](Expr gradient, Expr) {
        return select(x > 0, gradient * scale, gradient * (alpha * scale * rate) * exp(x * rate));
    });
}

Expr elu(const Call& call)
{
    return exponentialUnit(floatInput(call), call.real("alpha"), 1, 1);
}

Expr selu(const Call& call)
{
    const Expr x = floatInput(call);
    const double alpha = call.real("alpha");
    const double gamma = call.real("gamma");
    const Expr y = exponentialUnit(x, alpha, gamma, 1);
    if (!followsTensorFlow(call))
        return y;
    // At 0 it has the slope of the positive side.
    return withGradientOf(
        x, y, [=](Expr gradient, Expr) { return gradient * select(x >= 0, gamma, alpha * gamma * exp(x)); });
}

Expr celu(const Call& call)
{
    const double alpha = call.real("alpha");
    if (alpha == 0)
        fail("attribute 'alpha' must not be 0");
    return exponentialUnit(floatInput(call), alpha, 1, 1 / alpha);
}

Expr sigmoid(Expr x)
{
    requireFloat(x, "x");
    return withGradientOf(x, 1 / (1 + exp(-x)), [](Expr gradient, Expr y) { return gradient * (1 - y) * y; });
}

Expr logSigmoid(Expr x)
{
    const Expr small = exp(-abs(x));
    return withGradientOf(x, minimum(x, scalarLike(x, 0)) - log1p(small), [=](Expr gradient, Expr) {
        const Expr share = small / (1 + small);
        return gradient * select(x < 0, 1 - share, share);
    });
}

Expr hardSigmoid(const Call& call)
{
    const Expr x = floatInput(call);
    const double alpha = call.real("alpha");
    return withGradientOf(x, clamp(x * alpha + call.real("beta"), 0, 1),
                          [alpha](Expr gradient, Expr y) { return select((y > 0) & (y < 1), gradient * alpha, 0); });
}

Expr hardSwish(Expr x)
{
    requireFloat(x, "x");
    return withGradientOf(x, x * clamp(x + 3, 0, 6) / 6, [x](Expr gradient, Expr) {
        return select(x <= -3, 0, select(x >= 3, gradient, gradient * (x / 3 + 0.5)));
    });
}

Expr swish(const Call& call)
{
    const Expr x = floatInput(call);
    const Expr scaled = x * call.real("alpha");
    const Expr gate = sigmoid(scaled);
    return withGradientOf(x, x * gate,
                          [=](Expr gradient, Expr) { return gradient * gate * (1 + scaled * (1 - gate)); });
}

Expr softplus(Expr x)
{
    constexpr double linearAbove = 20; // PyTorch's threshold
    return withGradientOf(x, select(x > linearAbove, x, log1p(exp(x))), [x](Expr gradient, Expr) {
        const Expr grown = exp(x);
        return select(x > linearAbove, gradient, gradient * grown / (grown + 1));
    });
}

Expr softsign(const Call& call)
{
    const Expr x = floatInput(call);
    const Expr divisor = 1 + abs(x);
    if (!followsTensorFlow(call))
        return x / divisor;
    return withGradientOf(x, x / divisor, [divisor](Expr gradient, Expr) { return gradient / (divisor * divisor); });
}

Expr mish(Expr x)
{
    const Expr gate = tanh(log1p(exp(x)));
    return withGradientOf(x, x * gate,
                          [=](Expr gradient, Expr) { return gradient * (gate + x * sigmoid(x) * (1 - gate * gate)); });
}

Expr exactGelu(Expr x)
{
    constexpr double rootHalf = std::numbers::sqrt2 / 2;
    const Expr cumulative = 0.5 * (1 + erf(x * rootHalf));
    return withGradientOf(x, x * cumulative, [=](Expr gradient, Expr) {
        const Expr density = exp(x * x * -0.5) * (std::numbers::inv_sqrtpi * rootHalf);
        return gradient * (cumulative + x * density);
    });
}

Expr tanhGelu(Expr x)
{
    constexpr double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double cubic = 0.044715;
    const Expr gate = tanh(scale * (x + cubic * (x * x * x)));
    return withGradientOf(x, 0.5 * x * (1 + gate), [=](Expr gradient, Expr) {
        const Expr innerSlope = scale * (1 + 3 * cubic * (x * x));
        return gradient * (0.5 * (1 + gate) + 0.5 * x * (1 - gate * gate) * innerSlope);
    });
}

Expr gelu(const Call& call)
{
    const Expr x = floatInput(call);
    return choice(call, "approximate", {"none", "tanh"}) == "tanh" ? tanhGelu(x) : exactGelu(x);
}

Expr softmax(const Call& call)
{
    const Expr x = floatInput(call);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const Expr weights = exp(x - reduce(Primitive::ReduceMax, x, {axis}));
    return withGradientOf(x, weights / sum(weights, {axis}),
                          [axis](Expr gradient, Expr y) { return y * (gradient - sum(gradient * y, {axis})); });
}

Expr logOfSoftmax(const Call& call)
{
    const Expr x = floatInput(call);
    return logSoftmax(x, normalizeAxis(call.integer("axis"), x.rank()));
}

Expr hardmax(const Call& call)
{
    const Expr x = floatInput(call);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const Expr positions = positionsAlong(x, axis);
    const Expr isLargest = equal(x, reduce(Primitive::ReduceMax, x, {axis})) | isNan(x);
    const Expr first =
        reduce(Primitive::ReduceMin, select(isLargest, positions, integer(x.trace(), x.size(axis))), {axis});
    return withGradientOf(x, cast(equal(positions, first), x.dtype()),
                          [](Expr gradient, Expr) { return zerosLike(gradient); });
}

Expr shrink(const Call& call)
{
    const Expr given = call.input(0);
    const Expr x = isInteger(given.dtype()) ? cast(given, DType::Float64) : floatInput(call);
    const double threshold = call.real("lambd");
    const Expr y = select(x < -threshold, x + call.real("bias"), select(x <= threshold, 0, x - call.real("bias")));
    return cast(y, given.dtype());
}

} // namespace

void addActivations(Family family)
{
    family.fromHereOn().elementwise();
    withConventions(family.add("relu", {"x"}, "max(x, 0)", relu));
    family.add("leaky_relu", {"x"}, "x where it is positive, else alpha * x.", leakyRelu).attribute("alpha", 0.01);
    family.add("prelu", {"x", "slope"}, "x where it is positive, else slope * x.", prelu).autocastsToHalf();
    family.add("thresholded_relu", {"x"}, "x where it is above alpha, else 0.", thresholdedRelu)
        .attribute("alpha", 1.0);
    family.add("elu", {"x"}, "x where it is positive, else alpha * (exp(x) - 1).", elu).attribute("alpha", 1.0);
    withConventions(family.add("selu", {"x"}, "gamma * elu(x), which keeps mean 0 and variance 1.", selu))
        .attribute("alpha", 1.6732632423543772)
        .attribute("gamma", 1.0507009873554805);
    family.add("celu", {"x"}, "x where it is positive, else alpha * (exp(x / alpha) - 1).", celu)
        .attribute("alpha", 1.0);
    family.add("sigmoid", "1 / (1 + exp(-x))", sigmoid).promotes(Promotion::Float).takesComplex();
    family.add("log_sigmoid", "The logarithm of sigmoid, without its underflow.", logSigmoid);
    family.add("tanh", "The hyperbolic tangent.", prim::tanh).promotes(Promotion::Float).takesComplex();
    family.add("hard_sigmoid", {"x"}, "alpha * x + beta, limited to [0, 1].", hardSigmoid)
        .attribute("alpha", 0.2)
        .attribute("beta", 0.5);
    family.add("hard_swish", "x * clip(x / 6 + 0.5, 0, 1)", hardSwish);
    family.add("swish", {"x"}, "x * sigmoid(alpha * x), also known as SiLU.", swish).attribute("alpha", 1.0);
    family.add("softplus", "log(1 + exp(x))", softplus).autocastsToFloat32();
    withConventions(family.add("softsign", {"x"}, "x / (1 + |x|)", softsign));
    family.add("mish", "x * tanh(softplus(x))", mish);
    family.add("gelu", {"x"}, "x times the standard normal distribution function of x.", gelu)
        .attribute("approximate", "none");
    family.add("shrink", {"x"}, "0 within lambd of 0, else x moved towards 0 by bias.", shrink)
        .attribute("lambd", 0.5)
        .attribute("bias", 0.0);

    family.fromHereOn();
    family.add("softmax", {"x"}, "exp(x), scaled to sum to 1 along an axis.", softmax)
        .autocastsToFloat32()
        .attribute("axis", -1)
        .domain(Domain::Scores);
    family.add("log_softmax", {"x"}, "The logarithm of softmax, without its underflow.", logOfSoftmax)
        .autocastsToFloat32()
        .attribute("axis", -1)
        .domain(Domain::Scores);
    family.add("hardmax", {"x"}, "1 at the first largest element along an axis, else 0.", hardmax)
        .attribute("axis", -1)
        .stepwise();
}

} // namespace backstep::ops
