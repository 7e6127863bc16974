#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Window.h"

namespace backstep::ops {
namespace {

constexpr double DefaultEpsilon = 1e-5;

struct Standardized {
    Expr values;
    Expr mean;
    Expr variance;
    Expr inverseDeviation;
};

/// Mean 0 and variance 1 over `axes`. The closed-form gradient stays finite where the variance overflows.
Standardized standardize(Expr x, const Dims& axes, double epsilon)
{
    requireFloat(x, "x");
    const Expr centre = mean(x, axes);
    const Expr offsets = x - centre;
    const Expr variance = mean(offsets * offsets, axes);
    const Expr scale = inverseRoot(variance + epsilon);
    const Expr values = withGradientOf(x, offsets * scale, [=](Expr gradient, Expr y) {
        return scale * (gradient - mean(gradient, axes) - y * mean(gradient * y, axes));
    });
    return {values, centre, variance, scale};
}

/// `values`, one per channel, shaped to broadcast to `x`.
Expr perChannel(Expr values, Expr x, std::string_view what)
{
    requireSizes(values, {x.size(1)}, what);
    return alongAxis(values, 1, x.rank());
}

Expr scaledPerChannel(Expr x, Expr scale, Expr bias)
{
    return x * perChannel(scale, x, "scale") + perChannel(bias, x, "bias");
}

Dims trailingAxes(const Call& call)
{
    const int rank = call.input(0).rank();
    return axisRange(normalizeAxis(call.integer("axis"), rank), rank);
}

Exprs layerNormalization(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Standardized standard = standardize(in[0], trailingAxes(call), call.real("epsilon"));
    requireBroadcastsTo(in[1], in[0].sizes(), "scale");
    Expr y = standard.values * in[1];
    if (call.hasInput(2)) {
        requireBroadcastsTo(in[2], in[0].sizes(), "bias");
        y = y + in[2];
    }
    const DType stashed = heldAs(y.dtype());
    return {y, cast(standard.mean, stashed), cast(standard.inverseDeviation, stashed)};
}

Expr rmsNormalization(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    requireFloat(x, "x");
    requireBroadcastsTo(in[1], x.sizes(), "scale");
    return cast(x * inverseRoot(mean(x * x, trailingAxes(call)) + call.real("epsilon")) * in[1], call.input(1).dtype());
}

Exprs batchNormalization(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    requireFloat(in[0], "x");
    requireRankAtLeast(in[0], 1, "x");
    const Expr x = in[0].rank() == 1 ? unsqueeze(in[0], 1) : in[0];
    const Expr centre = perChannel(in[3], x, "mean");
    const Expr variance = perChannel(in[4], x, "variance");
    const auto finished = [&](Expr standard) {
        return cast(reshape(scaledPerChannel(standard, in[1], in[2]), in[0].sizes()), call.input(0).dtype());
    };
    if (!call.flag("training_mode"))
        return {finished((x - centre) * inverseRoot(variance + call.real("epsilon"))), call.input(3), call.input(4)};

    if (call.flag(checkedAttribute) && x.count() > 0 && x.count() == x.size(1))
        failForOperand("training needs more than one value for each channel, but x is {}", typeOf(in[0]));
    const Standardized batch = standardize(x, joined({0}, axisRange(2, x.rank())), call.real("epsilon"));
    const double momentum = call.real("momentum");
    const auto running = [&](int position, Expr now) {
        const Expr before = in[position];
        return cast(before * momentum + reshape(now, before.sizes()) * (1 - momentum), call.input(position).dtype());
    };
    return {finished(batch.values), running(3, batch.mean), running(4, batch.variance)};
}

/// As PyTorch keeps them: `momentum` is the weight of the batch, and the variance is the unbiased one.
Exprs runningStatistics(const Call& call)
{
    const bool isPerInstance = call.flag("per_instance");
    requireRankAtLeast(call.input(0), isPerInstance ? 3 : 2, "x");
    requireFloat(call.input(0), "x");
    const Expr x = cast(call.input(0), heldAs(call.input(0).dtype()));
    const Dims axes = joined(isPerInstance ? Dims{} : Dims{0}, axisRange(2, x.rank()));
    const Standardized batch = standardize(x, axes, DefaultEpsilon);
    double count = 1;
    for (const std::int64_t axis : axes)
        count *= static_cast<double>(x.sizes()[axis]);
    const auto next = [&](int position, Expr now, std::string_view what) {
        const Expr given = call.input(position);
        requireFloat(given, what);
        requireSizes(given, {x.size(1)}, what);
        if (x.count() == 0)
            return given;
        const Expr before = cast(given, heldAs(given.dtype()));
        const Expr ofBatch = cast(reshape(mean(now, {0}), before.sizes()), before.dtype());
        if (!call.hasInput(3))
            return cast(before * (1 - call.real("momentum")) + ofBatch * call.real("momentum"), given.dtype());
        const Expr momentum = cast(asScalar(call.input(3), "momentum"), before.dtype());
        return cast(before * (1 - momentum) + ofBatch * momentum, given.dtype());
    };
    return {detach(next(1, batch.mean, "mean")), detach(next(2, batch.variance * (count / (count - 1)), "variance"))};
}

Expr instanceNormalization(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    requireRankAtLeast(in[0], 3, "x");
    return scaledPerChannel(standardize(in[0], axisRange(2, in[0].rank()), call.real("epsilon")).values, in[1], in[2]);
}

Expr groupNormalization(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    requireRankAtLeast(x, 2, "x");
    const std::int64_t groups = call.integer("num_groups");
    if (groups < 1 || x.size(1) % groups != 0)
        fail("num_groups must divide the {} channels of {}, but is {}", x.size(1), typeOf(x), groups);
    const Expr grouped = reshape(x, {x.size(0), groups, elementCount(DimsRef(x.sizes()).slice(1)) / groups});
    return scaledPerChannel(reshape(standardize(grouped, {2}, call.real("epsilon")).values, x.sizes()), in[1], in[2]);
}

Expr meanVarianceNormalization(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    const Dims axes = call.integers("axes").empty() ? allAxes(x) : normalizeAxes(call.integers("axes"), x.rank());
    const Expr offsets = x - mean(x, axes);
    return offsets / (sqrt(mean(offsets * offsets, axes)) + call.real("epsilon"));
}

Expr localResponseNormalization(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    requireRankAtLeast(x, 2, "x");
    const std::int64_t size = windowSetting(call, "size");
    const std::int64_t before = std::min((size - 1) / 2, x.size(1));
    const std::int64_t after = std::min(size / 2, x.size(1));
    const Expr squares = padWith(x * x, 1, before, after, scalarLike(x, 0));
    Expr total = slice(squares, 1, 0, x.size(1));
    for (std::int64_t shift = 1; shift <= before + after; ++shift)
        total = total + slice(squares, 1, shift, x.size(1));
    const Expr base = call.real("bias") + total * (call.real("alpha") / static_cast<double>(size));
    return x / pow(base, scalarLike(x, call.real("beta")));
}

Expr lpNormalization(const Call& call)
{
    const Expr x = call.input(0);
    requireFloat(x, "x");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const std::int64_t p = call.integer("p");
    if (p != 1 && p != 2)
        fail("p must be 1 or 2, but is {}", p);
    const Expr norm = p == 1 ? sum(abs(x), {axis}) : euclideanNorm(x, {axis});
    // The floor of PyTorch's `normalize`, which decides the gradient of a vector of zeros.
    constexpr double insteadOfZero = 1e-12;
    return x / select(equal(norm, 0), insteadOfZero, norm);
}

} // namespace

void addNormalizations(Family family)
{
    // `stash_type` asks for at least float32 inside, which is how half precision is computed anyway.
    family
        .add("layer_normalization", {"x", "scale", "bias?"}, "Standardizes over the axes from `axis` on, then scales.",
             layerNormalization)
        .autocastsToFloat32()
        .outputs({"y", "mean?", "inverse_deviation?"})
        .attribute("axis", -1)
        .attribute("epsilon", DefaultEpsilon)
        .attribute("stash_type", 1);
    family
        .add("rms_normalization", {"x", "scale"}, "Divides by the root mean square of the axes from `axis` on.",
             rmsNormalization)
        .autocastsToFloat32()
        .attribute("axis", -1)
        .attribute("epsilon", DefaultEpsilon)
        .attribute("stash_type", 1);
    family
        .add("batch_normalization", {"x", "scale", "bias", "mean", "variance"},
             "Standardizes each channel by the given statistics, or in training by the batch's.", batchNormalization)
        .outputs({"y", "running_mean?", "running_variance?"})
        .attribute("epsilon", DefaultEpsilon)
        .attribute("momentum", 0.9)
        .attribute("training_mode", 0)
        .attribute(checkedAttribute, 0);
    family
        .add("running_statistics", {"x", "mean", "variance", "momentum?"},
             "Moves the mean and the variance of each channel towards the batch's, as PyTorch does.", runningStatistics)
        .outputs({"next_mean", "next_variance"})
        .attribute("momentum", 0.1)
        .attribute("per_instance", 0)
        .noGradient();
    family
        .add("instance_normalization", {"x", "scale", "bias"}, "Standardizes each channel of each sample.",
             instanceNormalization)
        .attribute("epsilon", DefaultEpsilon);
    family
        .add("group_normalization", {"x", "scale", "bias"}, "Standardizes each group of channels of each sample.",
             groupNormalization)
        .autocastsToFloat32()
        .required("num_groups", 1)
        .attribute("epsilon", DefaultEpsilon)
        .attribute("stash_type", 1);
    family
        .add("lp_normalization", {"x"}, "Divides by the L1 or L2 norm along an axis. Zeros stay zeros.",
             lpNormalization)
        .autocastsToFloat32()
        .attribute("axis", -1)
        .attribute("p", 2);
    family
        .add("mean_variance_normalization", {"x"}, "Standardizes over axes, with no scale.", meanVarianceNormalization)
        .attribute("axes", Dims{0, 2, 3})
        .attribute("epsilon", 1e-9);
    family.add("lrn", {"x"}, "Divides by a power of the squares in neighbouring channels.", localResponseNormalization)
        .required("size", 5)
        .attribute("alpha", 1e-4)
        .attribute("beta", 0.75)
        .attribute("bias", 1.0);
}

} // namespace backstep::ops
