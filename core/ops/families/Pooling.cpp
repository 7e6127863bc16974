#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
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

struct Winners {
    Expr values;
    Expr positions;
};

/// The largest of each window. All of the gradient goes to the first of equals or the last NaN, as in PyTorch.
/// `positions` grow within a window, and are negative in the padding.
Winners largestOfWindows(Expr patches, Expr positions)
{
    const Expr largest = reduce(Primitive::ReduceMax, patches, {WithinWindow});
    const Expr nowhere = integer(patches.trace(), std::numeric_limits<std::int64_t>::max());
    const Expr candidates = select(equal(patches, largest) & (positions >= 0), positions, nowhere);
    const Expr winners =
        abs(reduce(Primitive::ReduceMin, select(isNan(patches), -positions, candidates), {WithinWindow}));
    const auto rule = [=](Expr gradient, Expr) { return select(equal(positions, winners), gradient, 0); };
    return {withGradientOf(patches, largest, rule), winners};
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

Exprs maxPool(const Call& call)
{
    const Expr x = call.input(0);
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

Expr globalAveragePool(Expr x)
{
    return mean(x, axisRange(2, 2 + countOf(spatialSizes(x))));
}

Expr globalMaxPool(Expr x)
{
    const DimsRef spatial = spatialSizes(x);
    const Expr planes = reshape(x, {x.size(0), x.size(1), elementCount(spatial)});
    return reshape(largestOfWindows(planes, positionsAlong(planes, WithinWindow)).values,
                   joined({x.size(0), x.size(1)}, Dims(spatial.size(), 1)));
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

    family.add("global_average_pool", "The mean of each channel.", globalAveragePool);
    family.add("global_max_pool", "The largest element of each channel.", globalMaxPool);
    family
        .add("adaptive_pool", {"x", "sizes"}, "The mean or the max of bins that give the last axes these sizes.",
             adaptivePool)
        .outputs({"y", "indices?"})
        .attribute("mode", "mean");
}

} // namespace backstep::ops
