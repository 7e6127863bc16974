#include "core/ops/Window.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// Each place in a kernel becomes a slice, so a damaged file must not ask for billions.
constexpr std::int64_t LargestWindowSetting = 1 << 16;

Dims checkedSettings(DimsRef values, std::string_view name, std::size_t count, std::int64_t least)
{
    const auto isValid = [least](std::int64_t value) { return value >= least && value <= LargestWindowSetting; };
    if (values.size() != count || !std::ranges::all_of(values, isValid)) {
        fail("{} must be a list of {} between {} and {}, but is {}", name, count, least, LargestWindowSetting,
             formatDims(values));
    }
    return values.vec();
}

Dims windowSettings(const Call& call, std::string_view name, std::size_t count, std::int64_t least)
{
    return call.hasAttribute(name) ? checkedSettings(call.integers(name), name, count, least) : Dims(count, least);
}

} // namespace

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

Window::Window(const Call& call, DimsRef sizes, DimsRef kernel, bool roundsUp)
{
    const std::size_t rank = sizes.size();
    const Dims kernelSizes = checkedSettings(kernel, "kernel_shape", rank, 1);
    const Dims strides = windowSettings(call, "strides", rank, 1);
    const Dims dilations = windowSettings(call, "dilations", rank, 1);
    const Dims pads = windowSettings(call, "pads", 2 * rank, 0);
    const std::string_view mode = choice(call, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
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
    constexpr int placeAxis = 2;
    const int rank = countOf(m_axes);
    x = unsqueeze(x, placeAxis);
    for (int i = 0; i < rank; ++i)
        x = padWith(x, placeAxis + 1 + i, m_axes[i].before, m_axes[i].after, padding);
    // One axis at a time, so a 7×7 kernel takes 14 slices and not 49. The last goes first, to vary fastest.
    for (int i = rank - 1; i >= 0; --i) {
        const Axis& axis = m_axes[i];
        x = padWith(x, placeAxis + 1 + i, 0, axis.overhang, beyond);
        Exprs shifted;
        for (std::int64_t place = 0; place < axis.kernel; ++place)
            shifted.push_back(slice(x, placeAxis + 1 + i, place * axis.dilation, m_outputSizes[i], axis.stride));
        x = prim::concat(shifted, placeAxis);
    }
    return reshape(x, {x.size(0), x.size(1), x.size(placeAxis), elementCount(m_outputSizes)});
}

Expr foldWindows(const Call& call, Expr patches, DimsRef kernel)
{
    constexpr int placeAxis = 2;
    const std::size_t rank = kernel.size();
    const Dims kernelSizes = checkedSettings(kernel, "kernel_shape", rank, 1);
    const Dims strides = windowSettings(call, "strides", rank, 1);
    const Dims dilations = windowSettings(call, "dilations", rank, 1);
    const Dims pads = windowSettings(call, "pads", 2 * rank, 0);
    const Dims extras = windowSettings(call, "output_padding", rank, 0);
    const Dims wanted = windowSettings(call, "output_shape", rank, 1);
    const std::string_view mode = choice(call, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
    for (std::size_t i = 0; i < rank; ++i) {
        const int axis = placeAxis + 1 + static_cast<int>(i);
        const std::int64_t size = patches.size(axis);
        const std::int64_t covered = (size - 1) * strides[i] + (kernelSizes[i] - 1) * dilations[i] + 1 + extras[i];
        std::int64_t before = pads[i];
        std::int64_t length = covered - before - pads[i + rank];
        if (call.hasAttribute("output_shape") || mode.starts_with("SAME")) {
            length = call.hasAttribute("output_shape") ? wanted[i] : size * strides[i];
            before = std::max<std::int64_t>(0, covered - length + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
        }
        if (size < 1 || length < 1)
            fail("the windows over {} positions, less their pads, cover nothing", size);
        const std::int64_t rest = patches.size(placeAxis) / kernelSizes[i];
        const Dims sizes = withSize(withSize(patches.sizes(), placeAxis, rest), axis, std::max(covered, length));
        Expr total = full(call.trace(), patches.dtype(), sizes, 0);
        for (std::int64_t place = 0; place < kernelSizes[i]; ++place) {
            total = update(total, axis, integer(call.trace(), place * dilations[i]),
                           slice(patches, placeAxis, place * rest, rest), Combine::Add, strides[i]);
        }
        patches = slice(total, axis, before, length);
    }
    return squeeze(patches, placeAxis);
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

Family& withWindowAttributes(Family& family)
{
    return family.optional("strides", Dims{1, 1})
        .optional("dilations", Dims{1, 1})
        .optional("pads", Dims{0, 0, 0, 0})
        .attribute("auto_pad", "NOTSET")
        .attribute("optional_batch", 0);
}

} // namespace backstep::ops
