#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Window.h"

#include <limits>

namespace backstep::ops {
namespace {

/// Of an unfolded tensor: see `Window::unfold`.
constexpr int WithinWindow = 2;

DimsRef spatialSizes(Expr x)
{
    requireFloat(x, "x");
    requireRankAtLeast(x, 3, "x");
    return DimsRef(x.sizes()).slice(2);
}

Expr convolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr weight = in[1];
    const DimsRef spatial = spatialSizes(x);
    requireRank(weight, x.rank(), "weight");
    const DimsRef kernel = spatialSizes(weight);
    if (call.hasAttribute("kernel_shape") && kernel != call.integers("kernel_shape"))
        fail("kernel_shape is {}, but 'weight' is {}", formatDims(call.integers("kernel_shape")), typeOf(weight));
    const std::int64_t groups = call.integer("group");
    const std::int64_t filters = weight.size(0);
    if (groups < 1 || filters % groups != 0 || x.size(1) % groups != 0 || x.size(1) / groups != weight.size(1))
        fail("the channels of {} do not fit the weight {} with group = {}", typeOf(x), typeOf(weight), groups);

    const Window window(call, spatial, kernel);
    const Expr zero = scalarLike(x, 0);
    const std::int64_t depth = weight.size(1) * elementCount(kernel);
    const Expr patches =
        reshape(window.unfold(x, zero, zero), {x.size(0), groups, depth, elementCount(window.outputSizes())});
    const Expr y = reshape(matmul(reshape(weight, {groups, filters / groups, depth}), patches),
                           joined({x.size(0), filters}, window.outputSizes()));
    if (!call.hasInput(2))
        return y;
    requireSizes(in[2], {filters}, "bias");
    return y + alongAxis(in[2], 1, y.rank());
}

Window poolWindow(const Call& call)
{
    return {call, spatialSizes(call.input(0)), call.integers("kernel_shape"), call.flag("ceil_mode")};
}

Expr averagePool(const Call& call)
{
    const Expr x = call.input(0);
    const Window window = poolWindow(call);
    const Expr zero = scalarLike(x, 0);
    const Expr patches = window.unfold(x, zero, zero);
    const Dims sizes = joined({x.size(0), x.size(1)}, window.outputSizes());
    if (!window.isPadded())
        return reshape(mean(patches, {WithinWindow}), sizes);
    const Expr ones = full(call.trace(), x.dtype(), joined({1, 1}, spatialSizes(x)), 1);
    const Expr counted = window.unfold(ones, scalarLike(x, call.flag("count_include_pad") ? 1 : 0), zero);
    return reshape(sum(patches, {WithinWindow}) / sum(counted, {WithinWindow}), sizes);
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

Family& withWindowAttributes(Family& family)
{
    return family.optional("strides", Dims{1, 1})
        .optional("dilations", Dims{1, 1})
        .optional("pads", Dims{0, 0, 0, 0})
        .attribute("auto_pad", "NOTSET");
}

} // namespace

void addConvolutions(Family family)
{
    family.add("conv", {"x", "weight", "bias?"}, "Convolves [batch, channels, spatial...] with filters.", convolution);
    withWindowAttributes(family).optional("kernel_shape", Dims{3, 3}).attribute("group", 1);

    family.add("average_pool", {"x"}, "The mean of each window.", averagePool).required("kernel_shape", Dims{2, 2});
    withWindowAttributes(family).attribute("ceil_mode", 0).attribute("count_include_pad", 0);

    family.add("max_pool", {"x"}, "The largest element of each window.", maxPool).required("kernel_shape", Dims{2, 2});
    withWindowAttributes(family).attribute("ceil_mode", 0).attribute("storage_order", 0).outputs({"y", "indices?"});

    family.add("global_average_pool", "The mean of each channel.", globalAveragePool);
    family.add("global_max_pool", "The largest element of each channel.", globalMaxPool);
}

} // namespace backstep::ops
