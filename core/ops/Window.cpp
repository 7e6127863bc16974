#include "core/ops/Window.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <limits>

namespace backstep::ops {
namespace {

/// Each place in a kernel becomes a slice, so a damaged file must not ask for billions.
constexpr std::int64_t LargestWindowSetting = 1 << 16;
/// Of an unfolded tensor.
constexpr int PlaceAxis = 2;

Dims checkedSettings(DimsRef values, std::string_view name, std::size_t count, std::int64_t least)
{
    const auto isValid = [least](std::int64_t value) { return value >= least && value <= LargestWindowSetting; };
    if (values.size() != count || !std::ranges::all_of(values, isValid)) {
        fail("{} must be a list of {} between {} and {}, but is {}", name, count, least, LargestWindowSetting,
             formatDims(values));
    }
    return values.vec();
}

std::string_view paddingMode(const Call& call)
{
    return call.hasAttribute("auto_pad") ? choice(call, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"})
                                         : "NOTSET";
}

} // namespace

Dims windowSettings(const Call& call, std::string_view name, std::size_t count, std::int64_t least)
{
    return call.hasAttribute(name) ? checkedSettings(call.integers(name), name, count, least) : Dims(count, least);
}

std::int64_t windowSetting(const Call& call, std::string_view name)
{
    const std::int64_t value = call.integer(name);
    if (value < 1 || value > LargestWindowSetting)
        fail("{} must be between 1 and {}, but is {}", name, LargestWindowSetting, value);
    return value;
}

void Window::Axis::padAutomatically(std::int64_t size, std::string_view mode)
{
    const std::int64_t outputs = (size + stride - 1) / stride;
    const std::int64_t total =
        mode == "VALID" ? 0 : std::max<std::int64_t>(0, (outputs - 1) * stride + extent() - size);
    before = mode == "SAME_LOWER" ? (total + 1) / 2 : total / 2;
    after = total - before;
}

std::int64_t Window::Axis::outputSize(std::int64_t size, bool roundsUp) const
{
    const std::int64_t room = before + size + after - extent() + (roundsUp ? stride - 1 : 0);
    if (room < 0)
        fail("a window of {} does not fit an axis of size {}, padded by {} and {}", extent(), size, before, after);
    const std::int64_t last = room / stride;
    // Rounding up adds no window that would start past the data.
    return roundsUp && last > 0 && last * stride >= before + size ? last : last + 1;
}

/// Moves the slowest part of the place within the window onto `axis`, and keeps `length` elements after the pad.
Expr Window::Axis::fold(Expr patches, int axis, std::int64_t length) const
{
    const std::int64_t rest = patches.size(PlaceAxis) / kernel;
    const std::int64_t covered = (patches.size(axis) - 1) * stride + extent();
    const Dims sizes = withSize(withSize(patches.sizes(), PlaceAxis, rest), axis, std::max(covered, before + length));
    Expr total = full(patches.trace(), patches.dtype(), sizes, 0);
    for (std::int64_t place = 0; place < kernel; ++place) {
        total = update(total, axis, integer(patches.trace(), place * dilation),
                       slice(patches, PlaceAxis, place * rest, rest), Combine::Add, stride);
    }
    return slice(total, axis, before, length);
}

Window::Window(const Call& call, DimsRef sizes, DimsRef kernel, bool roundsUp)
{
    const std::size_t rank = sizes.size();
    const Dims kernelSizes = checkedSettings(kernel, "kernel_shape", rank, 1);
    const Dims strides = windowSettings(call, "strides", rank, 1);
    const Dims dilations = windowSettings(call, "dilations", rank, 1);
    const Dims pads = windowSettings(call, "pads", 2 * rank, 0);
    const std::string_view mode = paddingMode(call);
    for (std::size_t i = 0; i < rank; ++i) {
        Axis axis{kernelSizes[i], strides[i], dilations[i], pads[i], pads[i + rank]};
        const std::int64_t size = sizes[i];
        if (mode != "NOTSET")
            axis.padAutomatically(size, mode);
        m_outputSizes.push_back(axis.outputSize(size, roundsUp && mode == "NOTSET"));
        const std::int64_t covered = (m_outputSizes.back() - 1) * axis.stride + axis.extent();
        axis.overhang = std::max<std::int64_t>(0, covered - axis.before - size - axis.after);
        m_axes.push_back(axis);
    }
}

bool Window::isPadded() const
{
    return std::ranges::any_of(m_axes, [](const Axis& axis) { return axis.before + axis.after + axis.overhang > 0; });
}

Expr Window::unfold(Expr x, Expr padding, Expr beyond) const
{
    const int rank = countOf(m_axes);
    x = unsqueeze(x, PlaceAxis);
    for (int i = 0; i < rank; ++i)
        x = padWith(x, PlaceAxis + 1 + i, m_axes[i].before, m_axes[i].after, padding);
    // One axis at a time, so a 7×7 kernel takes 14 slices and not 49. The last goes first, to vary fastest.
    for (int i = rank - 1; i >= 0; --i) {
        const Axis& axis = m_axes[i];
        x = padWith(x, PlaceAxis + 1 + i, 0, axis.overhang, beyond);
        Exprs shifted;
        for (std::int64_t place = 0; place < axis.kernel; ++place)
            shifted.push_back(slice(x, PlaceAxis + 1 + i, place * axis.dilation, m_outputSizes[i], axis.stride));
        x = prim::concat(shifted, PlaceAxis);
    }
    return reshape(x, {x.size(0), x.size(1), x.size(PlaceAxis), elementCount(m_outputSizes)});
}

Expr Window::fold(Expr patches, DimsRef sizes) const
{
    patches = reshape(patches, joined(DimsRef(patches.sizes()).slice(0, PlaceAxis + 1), m_outputSizes));
    for (int i = 0; i < countOf(m_axes); ++i)
        patches = m_axes[i].fold(patches, PlaceAxis + 1 + i, sizes[i]);
    return squeeze(patches, PlaceAxis);
}

Expr Window::coordinates(prim::Trace& trace, int axis) const
{
    Dims kernel;
    for (const Axis& each : m_axes)
        kernel.push_back(each.kernel);
    const Dims sizes = joined(kernel, m_outputSizes);
    const auto steps = [&](int along, std::int64_t step) {
        return alongAxis(iota(trace, {sizes[along]}), along, countOf(sizes)) * integer(trace, step);
    };
    const Axis& own = m_axes[axis];
    const Expr read =
        steps(axis, own.dilation) + steps(countOf(kernel) + axis, own.stride) - integer(trace, own.before);
    return reshape(broadcast(read, sizes), {elementCount(kernel), elementCount(m_outputSizes)});
}

Expr foldWindows(const Call& call, Expr patches, DimsRef kernel)
{
    const std::size_t rank = kernel.size();
    const Dims kernelSizes = checkedSettings(kernel, "kernel_shape", rank, 1);
    const Dims strides = windowSettings(call, "strides", rank, 1);
    const Dims dilations = windowSettings(call, "dilations", rank, 1);
    const Dims pads = windowSettings(call, "pads", 2 * rank, 0);
    const Dims extras = windowSettings(call, "output_padding", rank, 0);
    // Some exporters put the batch and the channels first.
    const std::size_t skipped = call.integers("output_shape").size() == rank + 2 ? 2 : 0;
    const Dims wanted = windowSettings(call, "output_shape", skipped + rank, 1);
    const std::string_view mode = paddingMode(call);
    for (std::size_t i = 0; i < rank; ++i) {
        const int along = PlaceAxis + 1 + static_cast<int>(i);
        const std::int64_t size = patches.size(along);
        Window::Axis axis{kernelSizes[i], strides[i], dilations[i], pads[i], pads[i + rank]};
        const std::int64_t covered = (size - 1) * axis.stride + axis.extent() + extras[i];
        std::int64_t length = covered - axis.before - axis.after;
        if (call.hasAttribute("output_shape") || mode.starts_with("SAME")) {
            length = call.hasAttribute("output_shape") ? wanted[skipped + i] : size * axis.stride;
            axis.before = std::max<std::int64_t>(0, covered - length + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
        }
        if (size < 1 || length < 1)
            fail("the windows over {} positions, less their pads, cover nothing", size);
        patches = axis.fold(patches, along, length);
    }
    return squeeze(patches, PlaceAxis);
}

Winners largestOfWindows(Expr patches, Expr positions)
{
    const Expr largest = reduce(Primitive::ReduceMax, patches, {PlaceAxis});
    const Expr nowhere = integer(patches.trace(), std::numeric_limits<std::int64_t>::max());
    const Expr candidates = select(equal(patches, largest) & (positions >= 0), positions, nowhere);
    const Expr winners = abs(reduce(Primitive::ReduceMin, select(isNan(patches), -positions, candidates), {PlaceAxis}));
    const auto rule = [=](Expr gradient, Expr) { return select(equal(positions, winners), gradient, 0); };
    return {withGradientOf(patches, largest, rule), winners};
}

DimsRef spatialSizes(Expr x)
{
    requireFloat(x, "x");
    requireRankAtLeast(x, 3, "x");
    return DimsRef(x.sizes()).slice(2);
}

Exprs withBatch(const Call& call, int spatialRank, Exprs (*compute)(const Call&))
{
    Exprs inputs = call.inputs();
    if (!call.flag("optional_batch") || inputs[0].rank() != spatialRank + 1)
        return compute(call);
    inputs[0] = unsqueeze(inputs[0], 0);
    Exprs results = compute(call.withInputs(inputs));
    for (Expr& result : results)
        result = squeeze(result, 0);
    return results;
}

Family& withSteppingAttributes(Family& family)
{
    return family.optional("strides", Dims{1, 1}).optional("dilations", Dims{1, 1}).optional("pads", Dims{0, 0, 0, 0});
}

Family& withWindowAttributes(Family& family)
{
    return withSteppingAttributes(family).attribute("auto_pad", "NOTSET").attribute("optional_batch", 0);
}

} // namespace backstep::ops
