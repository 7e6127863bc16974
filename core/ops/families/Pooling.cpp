#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"
#include "core/ops/Window.h"

#include <limits>

namespace backstep::ops {
namespace {

/// Of an unfolded tensor: see `Window::unfold`.
constexpr int WithinWindow = 2;

Window poolWindow(const Call& call)
{
    return {call, spatialSizes(call.input(0)), call.integers("kernel_shape"), call.flag("ceil_mode")};
}

Exprs averagePool(const Call& call)
{
    const Expr x = call.input(0);
    const Window window = poolWindow(call);
    const Expr zero = scalarLike(x, 0);
    const Expr patches = window.unfold(x, zero, zero);
    const Dims sizes = joined({x.size(0), x.size(1)}, window.outputSizes());
    if (!window.isPadded())
        return {reshape(mean(patches, {WithinWindow}), sizes)};
    const Expr ones = full(call.trace(), x.dtype(), joined({1, 1}, spatialSizes(x)), 1);
    const Expr counted = window.unfold(ones, scalarLike(x, call.flag("count_include_pad") ? 1 : 0), zero);
    return {reshape(sum(patches, {WithinWindow}) / sum(counted, {WithinWindow}), sizes)};
}

Expr toColumnMajor(Expr positions, DimsRef sizes)
{
    Expr result = scalarLike(positions, 0);
    for (int axis = countOf(sizes) - 1; axis >= 0; --axis) {
        const Expr size = integer(positions.trace(), sizes[axis]);
        result = result * size + rem(positions, size);
        positions = positions / size;
    }
    return result;
}

/// TensorFlow starts each window at the lowest finite number, which neither NaN nor -Inf replaces.
Expr withoutNanOrMinusInf(Expr x)
{
    const double lowest = -traitsOf(x.dtype()).largest;
    return withGradientOf(x, select(x > lowest, x, lowest), [](Expr gradient, Expr) { return gradient; });
}

Exprs maxPool(const Call& call)
{
    const bool skipsNan = followsTensorFlow(call) && isFloat(call.input(0).dtype());
    const Expr x = skipsNan ? withoutNanOrMinusInf(call.input(0)) : call.input(0);
    if (x.dtype() == DType::Int8 || x.dtype() == DType::UInt8) {
        Exprs results = maxPool(call.withInputs({cast(x, DType::Float32)}));
        results.front() = cast(results.front(), x.dtype());
        return results;
    }
    const Window window = poolWindow(call);
    const DimsRef spatial = spatialSizes(x);
    const Expr lowest = scalarLike(x, -std::numeric_limits<double>::infinity());
    const Expr outside = integer(call.trace(), -1);
    const auto [values, positions] = largestOfWindows(
        window.unfold(x, lowest, lowest), window.unfold(iota(call.trace(), joined({1, 1}, spatial)), outside, outside));
    const Dims sizes = joined({x.size(0), x.size(1)}, window.outputSizes());
    if (call.outputCount() < 2)
        return {reshape(values, sizes)};
    const Expr planes = iota(call.trace(), {x.size(0), x.size(1), 1, 1}) * integer(call.trace(), elementCount(spatial));
    const Expr within = call.flag("storage_order") ? toColumnMajor(positions, spatial) : positions;
    return {reshape(values, sizes), reshape(planes + within, sizes)};
}

Expr maxUnpool(const Call& call)
{
    const Expr x = call.input(0);
    const DimsRef spatial = spatialSizes(x);
    const std::size_t rank = spatial.size();
    const Dims kernel = windowSettings(call, "kernel_shape", rank, 1);
    const Dims strides = windowSettings(call, "strides", rank, 1);
    const Dims pads = windowSettings(call, "pads", 2 * rank, 0);
    Dims sizes = x.sizes();
    for (std::size_t i = 0; i < rank; ++i)
        sizes[2 + i] = (spatial[i] - 1) * strides[i] + kernel[i] - pads[i] - pads[rank + i];
    if (call.hasInput(2))
        sizes = readIntegers(call.input(2), "output_shape");
    if (countOf(sizes) != x.rank() || std::ranges::min(sizes) < 0)
        fail("cannot unpool {} to {}", typeOf(x), formatDims(sizes));
    requireSizes(call.input(1), x.sizes(), "indices");

    const std::int64_t count = elementCount(sizes);
    const Expr positions = fromTheFront(reshape(asIndices(call.input(1), "indices"), {x.count()}), count);
    return reshape(scatter(full(call.trace(), x.dtype(), {count}, 0), 0, positions, reshape(x, {x.count()})), sizes);
}

/// A window of zeros passes no gradient, as in PyTorch.
Expr normOfWindows(const Call& call, Expr patches)
{
    const auto p = static_cast<double>(windowSetting(call, "p"));
    if (p == 2)
        return euclideanNorm(patches, {WithinWindow});
    const auto raised = [](Expr x, double exponent) { return pow(x, scalarLike(x, exponent)); };
    const Expr norms = raised(sum(raised(abs(patches), p), {WithinWindow}), 1 / p);
    return withGradientOf(patches, norms, [=](Expr gradient, Expr norm) {
        return gradient * select(equal(norm, 0), 0, sign(patches) * raised(abs(patches) / norm, p - 1));
    });
}

Exprs lpPool(const Call& call)
{
    const Expr x = call.input(0);
    const Window window = poolWindow(call);
    const Expr zero = scalarLike(x, 0);
    return {reshape(normOfWindows(call, window.unfold(x, zero, zero)),
                    joined({x.size(0), x.size(1)}, window.outputSizes()))};
}

/// `pool` of each channel as one window.
Expr globalPool(Expr x, const std::function<Expr(Expr planes)>& pool)
{
    const DimsRef spatial = spatialSizes(x);
    return reshape(pool(reshape(x, {x.size(0), x.size(1), elementCount(spatial)})),
                   joined({x.size(0), x.size(1)}, Dims(spatial.size(), 1)));
}

Expr globalLpPool(const Call& call)
{
    return globalPool(call.input(0), [&](Expr planes) { return normOfWindows(call, planes); });
}

Expr globalAveragePool(Expr x)
{
    return mean(x, axisRange(2, 2 + countOf(spatialSizes(x))));
}

Expr globalMaxPool(Expr x)
{
    return globalPool(
        x, [](Expr planes) { return largestOfWindows(planes, positionsAlong(planes, WithinWindow)).values; });
}

template <Exprs (*Pool)(const Call&)>
Exprs pool(const Call& call)
{
    return withBatch(call, countOf(call.integers("kernel_shape")), Pool);
}

/// [place within the bin, bin]: positions in a plane of sizes `from`, or -1 where a bin is smaller than the largest.
Expr adaptiveBins(prim::Trace& trace, DimsRef from, DimsRef to)
{
    const int rank = countOf(from);
    const auto number = [&](std::int64_t value) { return integer(trace, value); };
    Expr positions = number(0);
    Expr isInside = full(trace, DType::Bool, {}, 1);
    for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t widest = from[axis] / to[axis] + (from[axis] % to[axis] == 0 ? 0 : 2);
        const Expr bins = alongAxis(iota(trace, {to[axis]}), rank + axis, 2 * rank);
        const Expr along =
            bins * number(from[axis]) / number(to[axis]) + alongAxis(iota(trace, {widest}), axis, 2 * rank);
        isInside = isInside & (along * number(to[axis]) < (bins + 1) * number(from[axis]));
        positions = positions * number(from[axis]) + along;
    }
    return reshape(select(isInside, positions, -1), {positions.count() / elementCount(to), elementCount(to)});
}

Exprs adaptivePool(const Call& call)
{
    constexpr std::int64_t mostBins = 1 << 20;
    const Expr x = call.input(0);
    const Dims to = readIntegers(call.input(1), "sizes");
    requireFloat(x, "x");
    requireRankAtLeast(x, countOf(to), "x");
    const DimsRef leading = DimsRef(x.sizes()).slice(0, x.rank() - to.size());
    const DimsRef from = DimsRef(x.sizes()).slice(leading.size());
    if (elementCount(from) == 0 ||
        std::ranges::any_of(to, [](std::int64_t size) { return size < 1 || size > mostBins; }))
        fail("cannot pool {} to the sizes {}", typeOf(x), formatDims(to));

    const Expr bins = adaptiveBins(call.trace(), from, to);
    const Expr planes = reshape(x, {elementCount(leading), elementCount(from)});
    const Expr patches = reshape(take(planes, 1, bins), joined({planes.size(0), 1}, bins.sizes()));
    const Dims sizes = joined(leading, to);
    if (choice(call, "mode", {"mean", "max"}) == "mean") {
        const Expr total = sum(select(bins < 0, 0, patches), {WithinWindow});
        return {reshape(total / sum(cast(bins >= 0, x.dtype()), {0}), sizes)};
    }
    const Winners winners = largestOfWindows(select(bins < 0, -std::numeric_limits<double>::infinity(), patches), bins);
    return {reshape(winners.values, sizes), reshape(winners.positions, sizes)};
}

} // namespace

void addPooling(Family family)
{
    family.add("average_pool", {"x"}, "The mean of each window.", pool<averagePool>)
        .required("kernel_shape", Dims{2, 2});
    withWindowAttributes(family).attribute("ceil_mode", 0).attribute("count_include_pad", 0);

    family.add("max_pool", {"x"}, "The largest element of each window.", pool<maxPool>)
        .required("kernel_shape", Dims{2, 2});
    withWindowAttributes(family).attribute("ceil_mode", 0).attribute("storage_order", 0).outputs({"y", "indices?"});
    withConventions(family);

    family.add("lp_pool", {"x"}, "The p-norm of each window.", pool<lpPool>).required("kernel_shape", Dims{2, 2});
    withWindowAttributes(family).attribute("ceil_mode", 0).attribute("p", 2);

    family
        .add("max_unpool", {"x", "indices", "output_shape?"}, "Zeros, with x at the indices that max_pool gave.",
             maxUnpool)
        .required("kernel_shape", Dims{2, 2})
        .optional("strides", Dims{1, 1})
        .optional("pads", Dims{0, 0, 0, 0});

    family.add("global_lp_pool", {"x"}, "The p-norm of each channel.", globalLpPool).attribute("p", 2);
    family.add("global_average_pool", "The mean of each channel.", globalAveragePool);
    family.add("global_max_pool", "The largest element of each channel.", globalMaxPool);
    family
        .add("adaptive_pool", {"x", "sizes"}, "The mean or the max of bins that give the last axes these sizes.",
             adaptivePool)
        .outputs({"y", "indices?"})
        .attribute("mode", "mean");
}

} // namespace backstep::ops
