#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Window.h"

namespace backstep::ops {
namespace {

DimsRef kernelOf(const Call& call, Expr weight)
{
    requireRank(weight, call.input(0).rank(), "weight");
    const DimsRef kernel = spatialSizes(weight);
    if (call.hasAttribute("kernel_shape") && kernel != call.integers("kernel_shape"))
        fail("kernel_shape is {}, but 'weight' is {}", formatDims(call.integers("kernel_shape")), typeOf(weight));
    return kernel;
}

Exprs withBias(Expr y, Expr bias)
{
    if (!bias.defined())
        return {y};
    requireSizes(bias, {y.size(1)}, "bias");
    return {y + alongAxis(bias, 1, y.rank())};
}

Exprs convolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr weight = in[1];
    const DimsRef spatial = spatialSizes(x);
    const DimsRef kernel = kernelOf(call, weight);
    const std::int64_t groups = call.integer("group");
    const std::int64_t filters = weight.size(0);
    if (groups < 1 || filters % groups != 0 || x.size(1) % groups != 0 || x.size(1) / groups != weight.size(1))
        fail("the channels of {} do not fit the weight {} with group = {}", typeOf(x), typeOf(weight), groups);

    const Window window(call, spatial, kernel);
    const Expr zero = scalarLike(x, 0);
    const std::int64_t depth = weight.size(1) * elementCount(kernel);
    const Expr patches =
        reshape(window.unfold(x, zero, zero), {x.size(0), groups, depth, elementCount(window.outputSizes())});
    const Expr y = matmul(reshape(weight, {groups, filters / groups, depth}), patches);
    return withBias(reshape(y, joined({x.size(0), filters}, window.outputSizes())), in[2]);
}

Exprs transposedConvolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr weight = in[1];
    const DimsRef spatial = spatialSizes(x);
    const DimsRef kernel = kernelOf(call, weight);
    const std::int64_t groups = call.integer("group");
    if (groups < 1 || x.size(1) != weight.size(0) || x.size(1) < groups || x.size(1) % groups != 0)
        fail("the channels of {} do not fit the weight {} with group = {}", typeOf(x), typeOf(weight), groups);

    const std::int64_t depth = x.size(1) / groups;
    const Expr filters = reshape(weight, {groups, depth, weight.size(1) * elementCount(kernel)});
    const Expr patches = matmul(swapAxes(filters, 1, 2), reshape(x, {x.size(0), groups, depth, elementCount(spatial)}));
    const Dims sizes = joined({x.size(0), groups * weight.size(1), elementCount(kernel)}, spatial);
    return withBias(foldWindows(call, reshape(patches, sizes), kernel), in[2]);
}

} // namespace

void addConvolutions(Family family)
{
    family.add("conv", {"x", "weight", "bias?"}, "Convolves [batch, channels, spatial...] with filters.",
               [](const Call& call) { return withBatch(call, call.input(1).rank() - 2, convolution); });
    withWindowAttributes(family).optional("kernel_shape", Dims{3, 3}).attribute("group", 1);

    family.add("conv_transpose", {"x", "weight", "bias?"}, "Spreads each element over a window: the transpose of conv.",
               [](const Call& call) { return withBatch(call, call.input(1).rank() - 2, transposedConvolution); });
    withWindowAttributes(family)
        .optional("kernel_shape", Dims{3, 3})
        .attribute("group", 1)
        .optional("output_padding", Dims{0, 0})
        .optional("output_shape", Dims{8, 8});
}

} // namespace backstep::ops
