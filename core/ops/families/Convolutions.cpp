#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"
#include "core/ops/Window.h"

#include <limits>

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

/// Of patches as `Window::unfold` gives them.
Exprs filtered(const Call& call, const Window& window, Expr patches, Expr weight, Expr bias)
{
    const Expr x = call.input(0);
    const std::int64_t groups = call.integer("group");
    const std::int64_t filters = weight.size(0);
    if (groups < 1 || filters % groups != 0 || x.size(1) % groups != 0 || x.size(1) / groups != weight.size(1))
        fail("the channels of {} do not fit the weight {} with group = {}", typeOf(x), typeOf(weight), groups);
    const std::int64_t depth = weight.size(1) * patches.size(2);
    const Expr y = matmul(reshape(weight, {groups, filters / groups, depth}),
                          reshape(patches, {x.size(0), groups, depth, patches.size(3)}));
    return withBias(reshape(y, joined({x.size(0), filters}, window.outputSizes())), bias);
}

Exprs convolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const DimsRef spatial = spatialSizes(in[0]);
    const Window window(call, spatial, kernelOf(call, in[1]));
    const Expr zero = scalarLike(in[0], 0);
    return filtered(call, window, window.unfold(in[0], zero, zero), in[1], in[2]);
}

Exprs deformedConvolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const DimsRef spatial = spatialSizes(x);
    const DimsRef kernel = kernelOf(call, in[1]);
    const Window window(call, spatial, kernel);
    const std::int64_t groups = windowSetting(call, "offset_group");
    if (x.size(1) % groups != 0)
        fail("offset_group must divide the {} channels of {}, but is {}", x.size(1), typeOf(x), groups);
    const int rank = countOf(spatial);
    const std::int64_t places = elementCount(kernel);
    const std::int64_t outputs = elementCount(window.outputSizes());
    requireSizes(in[2], joined({x.size(0), groups * places * rank}, window.outputSizes()), "offset");

    // Each group of channels is sampled as an image of its own.
    const std::int64_t images = x.size(0) * groups;
    const Expr offsets = reshape(in[2], {images, 1, places, rank, outputs});
    std::vector<Taps> taps;
    for (int axis = 0; axis < rank; ++axis) {
        const Expr regular = cast(window.coordinates(call.trace(), axis), offsets.dtype());
        taps.push_back(linearTaps(regular + squeeze(slice(offsets, 3, axis, 1), 3)));
    }
    Expr patches = sum(weightedTaps(reshape(x, joined({images, x.size(1) / groups}, spatial)), taps), {2});
    if (call.hasInput(4)) {
        requireSizes(in[4], joined({x.size(0), groups * places}, window.outputSizes()), "mask");
        patches = patches * reshape(in[4], {images, 1, 1, places, outputs});
    }
    return filtered(call, window, reshape(patches, {x.size(0), x.size(1), places, outputs}), in[1], in[3]);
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

Expr columnsToImage(const Call& call)
{
    const Expr columns = call.input(0);
    requireRank(columns, 3, "x");
    const Dims image = readIntegers(call.input(1), "image_shape");
    const Dims block = readIntegers(call.input(2), "block_shape");
    if (image.empty() || std::ranges::min(image) < 1 || std::ranges::max(image) > std::numeric_limits<int>::max())
        fail("an image cannot have the sizes {}", formatDims(image));
    const Window window(call, image, block);
    const std::int64_t places = elementCount(block);
    const std::int64_t blocks = elementCount(window.outputSizes());
    if (columns.size(1) % places != 0 || columns.size(2) != blocks)
        fail("{} does not hold {} blocks of {} for each channel", typeOf(columns), blocks, formatDims(block));
    return window.fold(reshape(columns, {columns.size(0), columns.size(1) / places, places, blocks}), image);
}

Exprs causalConvolution(const Call& call)
{
    const Exprs in = promoted(call.inputs());
    const Expr x = in[0];
    const Expr weight = in[1];
    requireFloat(x, "x");
    requireRank(x, 3, "x");
    requireRank(weight, 3, "weight");
    requireSizes(weight, {x.size(1), 1, std::max<std::int64_t>(1, weight.size(2))}, "weight");
    const std::int64_t dilation = windowSetting(call, "dilation");
    const Dims stateSizes = withSize(x.sizes(), 2, (weight.size(2) - 1) * dilation);
    const Expr past = call.hasInput(3) ? in[3] : full(call.trace(), x.dtype(), stateSizes, 0);
    requireSizes(past, stateSizes, "past_state");

    const Expr history = prim::concat({past, x}, 2);
    Expr y;
    for (std::int64_t place = 0; place < weight.size(2); ++place) {
        const Expr term = slice(history, 2, place * dilation, x.size(2)) * squeeze(slice(weight, 2, place, 1), 2);
        y = place == 0 ? term : y + term;
    }
    y = withBias(y, in[2]).front();
    const bool isGated = choice(call, "activation", {"none", "silu", "swish"}) != "none";
    return {isGated ? applied("swish", {y}) : y, slice(history, 2, x.size(2), past.size(2))};
}

} // namespace

void addConvolutions(Family family)
{
    family
        .add("conv", {"x", "weight", "bias?"}, "Convolves [batch, channels, spatial...] with filters.",
             [](const Call& call) { return withBatch(call, call.input(1).rank() - 2, convolution); })
        .autocastsToHalf()
        .kind(OperatorKind::Product)
        .takesComplex();
    withWindowAttributes(family).optional("kernel_shape", Dims{3, 3}).attribute("group", 1);

    family
        .add("conv_transpose", {"x", "weight", "bias?"}, "Spreads each element over a window: the transpose of conv.",
             [](const Call& call) { return withBatch(call, call.input(1).rank() - 2, transposedConvolution); })
        .autocastsToHalf()
        .kind(OperatorKind::Product)
        .takesComplex();
    withWindowAttributes(family)
        .optional("kernel_shape", Dims{3, 3})
        .attribute("group", 1)
        .optional("output_padding", Dims{0, 0})
        .optional("output_shape", Dims{8, 8});

    family.add("deform_conv", {"x", "weight", "offset", "bias?", "mask?"},
               "A convolution that reads each place of each window at an offset.", deformedConvolution);
    withSteppingAttributes(family)
        .optional("kernel_shape", Dims{3, 3})
        .attribute("group", 1)
        .attribute("offset_group", 1);

    family.add("col2im", {"x", "image_shape", "block_shape"}, "Adds up sliding blocks to an image.", columnsToImage);
    withSteppingAttributes(family);

    family
        .add("causal_conv_with_state", {"x", "weight", "bias?", "past_state?"},
             "Convolves each channel with its own past, of which the state holds the end.", causalConvolution)
        .autocastsToHalf()
        .outputs({"y", "present_state?"})
        .attribute("dilation", 1)
        .attribute("activation", "none");
}

} // namespace backstep::ops
