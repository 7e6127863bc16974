#include "core/base/Fault.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// The optional input `axes`, or else the first `count` axes.
Dims axesOrLeading(Expr axes, std::int64_t count, Expr x)
{
    if (axes.defined())
        return normalizeAxes(readIntegers(axes, "axes"), x.rank());
    if (count > x.rank())
        fail("there are bounds for {} axes, but {} has {}", count, typeOf(x), x.rank());
    return axisRange(0, static_cast<int>(count));
}

struct SliceRange {
    /// Stays an argument of the plan, so a window that moves on every trip is traced once.
    Expr first;
    std::int64_t length = 0;
    std::int64_t step = 1;
};

SliceRange rangeWithin(std::int64_t size, Expr start, Expr end, std::int64_t step)
{
    const auto number = [&](std::int64_t value) { return integer(start.trace(), value); };
    if (step == 0)
        fail("a step must not be 0");
    if (size == 0)
        return {number(0)};
    const auto bounded = [&](Expr index, std::int64_t low, std::int64_t high) {
        return minimum(maximum(index + select(index < 0, number(size), 0), number(low)), number(high));
    };
    step = std::clamp(step, -size, size);
    const Expr first = bounded(start, 0, step > 0 ? size : size - 1);
    const Expr span = step > 0 ? bounded(end, 0, size) - first : first - bounded(end, -1, size - 1);
    const std::int64_t stride = std::abs(step);
    const std::int64_t length = readInteger((maximum(span, number(0)) + number(stride - 1)) / number(stride), "length");
    return length == 0 ? SliceRange{number(0)} : SliceRange{first, length, step};
}

Expr sliceAxis(Expr x, int axis, Expr start, Expr end, std::int64_t step)
{
    const SliceRange range = rangeWithin(x.size(axis), start, end, step);
    return range.length == x.size(axis) && range.step == 1 ? x : slice(x, axis, range.first, range.length, range.step);
}

Expr setSlice(const Call& call)
{
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const auto bound = [&](int position, std::string_view what) {
        return asScalar(asIndices(call.input(position), what), what);
    };
    if (!call.hasInput(3)) {
        Dims sizes = x.sizes();
        sizes.erase(sizes.begin() + axis);
        return update(x, axis, bound(2, "start"), unsqueeze(assignable(call.input(1), x.dtype(), sizes), axis));
    }
    const SliceRange range = rangeWithin(x.size(axis), bound(2, "start"), bound(3, "end"),
                                         call.hasInput(4) ? readInteger(call.input(4), "step") : 1);
    const Expr values = assignable(call.input(1), x.dtype(), withSize(x.sizes(), axis, range.length));
    return range.length == 0 ? x : update(x, axis, range.first, values, Combine::Replace, range.step);
}

Expr sliceRanges(const Call& call)
{
    Expr x = call.input(0);
    const Expr starts = asIndexList(call.input(1), "starts");
    const Expr ends = asIndexList(call.input(2), "ends");
    const Dims axes = axesOrLeading(call.input(3), starts.count(), x);
    const Dims steps = call.hasInput(4) ? readIntegers(call.input(4), "steps") : Dims(axes.size(), 1);
    if (ends.count() != starts.count() || countOf(axes) != starts.count() || countOf(steps) != starts.count()) {
        fail("starts, ends, axes and steps must have one length, but have {}, {}, {} and {}", starts.count(),
             ends.count(), axes.size(), steps.size());
    }
    for (int i = 0; i < countOf(axes); ++i)
        x = sliceAxis(x, static_cast<int>(axes[i]), slice(starts, 0, i, 1), slice(ends, 0, i, 1), steps[i]);
    return x;
}

Expr concatenate(const Call& call)
{
    Exprs parts = promoted(call.inputs());
    // PyTorch skips an empty vector whatever the shapes of the rest, so that a loop can start from torch.empty(0).
    const auto isEmptyVector = [](Expr part) { return part.rank() == 1 && part.count() == 0; };
    if (call.hasAttribute(promoteAttribute) && !std::ranges::all_of(parts, isEmptyVector))
        std::erase_if(parts, isEmptyVector);
    return prim::concat(parts, call.integer("axis"));
}

/// Equal parts, of which the last may be shorter.
Dims evenLengths(std::int64_t size, int count)
{
    Dims lengths;
    for (std::int64_t left = size; countOf(lengths) < count; left -= lengths.back())
        lengths.push_back(std::min(left, (size + count - 1) / count));
    return lengths;
}

Exprs split(const Call& call)
{
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const int count = call.outputCount();
    if (call.hasAttribute("num_outputs") && call.integer("num_outputs") != count)
        fail("num_outputs is {}, but the node has {} outputs", call.integer("num_outputs"), count);
    const Dims lengths = call.hasInput(1) ? readIntegers(call.input(1), "split") : evenLengths(x.size(axis), count);
    Exprs parts;
    std::int64_t start = 0;
    for (const std::int64_t length : lengths) {
        if (length < 0 || length > x.size(axis) - start)
            break;
        parts.push_back(slice(x, axis, length == 0 ? 0 : start, length));
        start += length;
    }
    if (countOf(lengths) != count || countOf(parts) != count || start != x.size(axis))
        fail("cannot split axis {} of {} into {} parts of lengths {}", axis, typeOf(x), count, formatDims(lengths));
    return parts;
}

/// Pads with elements of `x` itself.
Expr padFromWithin(Expr x, int axis, std::int64_t before, std::int64_t after, std::string_view mode)
{
    const std::int64_t size = x.size(axis);
    if (size == 0)
        fail("cannot pad the empty axis {} of {} in mode '{}'", axis, typeOf(x), mode);
    const Dims sizes = withSize(x.sizes(), axis, before + size + after);
    Expr source = alongAxis(iota(x.trace(), {sizes[axis]}), axis, x.rank()) - integer(x.trace(), before);
    const Expr last = integer(x.trace(), size - 1);
    if (mode == "edge" || size == 1)
        source = minimum(maximum(source, scalarLike(source, 0)), last);
    else if (mode == "wrap")
        source = floorMod(source, last + 1);
    else
        source = last - abs(floorMod(source, last + last) - last);
    return gather(x, axis, broadcast(source, sizes));
}

Expr padAxis(Expr x, int axis, std::int64_t before, std::int64_t after, std::string_view mode, Expr value,
             bool cropsLast)
{
    constexpr std::int64_t widest = std::int64_t{1} << 40;
    if (std::max(before, after) > widest || std::min(before, after) < -widest || before + x.size(axis) + after < 0)
        fail("cannot pad axis {} of {} by {} and {}", axis, typeOf(x), before, after);
    const std::int64_t front = std::max<std::int64_t>(-before, 0);
    const std::int64_t back = std::max<std::int64_t>(-after, 0);
    const auto cropped = [&](Expr whole) {
        return slice(whole, axis, front, std::max<std::int64_t>(whole.size(axis) - front - back, 0));
    };
    if (mode == "constant" || std::max(before, after) <= 0)
        return cropped(padWith(x, axis, before, after, value));
    if (cropsLast)
        return cropped(padFromWithin(x, axis, before + front, after + back, mode));
    return padFromWithin(cropped(x), axis, before + front, after + back, mode);
}

/// PyTorch mirrors an axis, or wraps it around, only once.
void requireOneRepetition(Expr x, int axis, std::int64_t width, std::string_view mode)
{
    const std::int64_t widest = x.size(axis) - (mode == "reflect" ? 1 : 0);
    if ((mode == "reflect" || mode == "wrap") && width > widest)
        failForOperand("the padding is {}, which is out of range ({} or less) for axis {} of {} in mode '{}'", width,
                       widest, axis, typeOf(x), mode);
}

Expr pad(const Call& call)
{
    Expr x = call.input(0);
    const std::string_view mode = choice(call, "mode", {"constant", "reflect", "edge", "wrap"});
    const Dims pads = readIntegers(call.input(1), "pads");
    const Dims axes = axesOrLeading(call.input(3), x.rank(), x);
    if (pads.size() != 2 * axes.size())
        fail("'pads' must have two entries for each of {} axes, but is {}", axes.size(), formatDims(pads));
    const Expr value = call.hasInput(2) ? storableIn(x, asScalar(call.input(2), "value")) : scalarLike(x, 0);
    // PyTorch repeats and mirrors also what a negative width at the other end removes.
    const bool cropsLast = mode == "edge" || (mode == "reflect" && call.flag(checkedAttribute));
    for (std::size_t i = 0; i < axes.size(); ++i) {
        if (call.flag(checkedAttribute))
            requireOneRepetition(x, static_cast<int>(axes[i]), std::max(pads[i], pads[i + axes.size()]), mode);
        x = padAxis(x, static_cast<int>(axes[i]), pads[i], pads[i + axes.size()], mode, value, cropsLast);
    }
    return x;
}

Expr triangle(const Call& call)
{
    const Expr x = call.input(0);
    requireRankAtLeast(x, 2, "x");
    const Expr k = call.hasInput(1) ? asScalar(asIndices(call.input(1), "k"), "k") : integer(call.trace(), 0);
    const Expr diagonal = positionsAlong(x, x.rank() - 1) - positionsAlong(x, x.rank() - 2);
    return select(call.flag("upper") ? diagonal >= k : diagonal <= k, x, 0);
}

} // namespace

void addSlicing(Family family)
{
    family
        .add("slice", {"x", "starts", "ends", "axes?", "steps?"}, "A range of each of some axes, as in Python.",
             sliceRanges)
        .kind(OperatorKind::Selection);
    family
        .add("set_slice", {"x", "values", "start", "end?", "step?"},
             "x after x[start:end:step] = values along an axis, or without an end, x[start] = values.", setSlice)
        .attribute("axis", 0)
        .takesComplex();
    family.add("concat", {"parts..."}, "Joins tensors along an axis.", concatenate)
        .required("axis", 0)
        .promotes(Promotion::Common)
        .kind(OperatorKind::View);
    family.add("split", {"x", "split?"}, "Cuts x along an axis, by default into equal parts.", split)
        .outputs({"parts..."})
        .attribute("axis", 0)
        .optional("num_outputs", 2)
        .kind(OperatorKind::View);
    family.add("pad", {"x", "pads", "value?", "axes?"}, "Extends axes at both ends. Negative widths crop.", pad)
        .attribute("mode", "constant")
        .attribute(checkedAttribute, 0)
        .takesComplex();
    family.add("trilu", {"x", "k?"}, "Keeps the upper or lower triangle, from diagonal k.", triangle)
        .attribute("upper", 1)
        .kind(OperatorKind::View);
}

} // namespace backstep::ops
