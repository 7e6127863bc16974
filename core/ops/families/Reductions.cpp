#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// Keeps its axes, with size 1.
using Reducer = Expr (*)(Expr x, DimsRef axes);

template <Reducer Reduce>
Expr reduction(const Call& call)
{
    const Expr x = call.input(0);
    Dims axes = call.hasInput(1) ? normalizeAxes(readIntegers(call.input(1), "axes"), x.rank()) : Dims();
    if (axes.empty() && !call.flag("noop_with_empty_axes"))
        axes = allAxes(x);
    std::ranges::sort(axes);
    const Expr result = Reduce(x, axes);
    return call.flag("keepdims") ? result : withoutAxes(result, axes);
}

template <Primitive Kind>
Expr reducedBy(Expr x, DimsRef axes)
{
    return reduce(Kind, x, axes);
}

/// Unlike the primitive's rule, this gives the other elements 0 even if the extreme is NaN or its gradient is Inf.
template <Primitive Extreme>
Expr extremeOfAll(Expr x, DimsRef axes)
{
    return withGradientOf(x, reduce(Extreme, x, axes), [x, axes = axes.vec()](Expr gradient, Expr y) {
        const Expr isChosen = equal(x, y) | isNan(x);
        return select(isChosen, gradient / sum(cast(isChosen, x.dtype()), axes), 0);
    });
}

/// PyTorch exports `x.max()` without axes and `x.amax(dim)` with them, and their gradients differ.
template <Primitive Extreme>
Expr extreme(const Call& call)
{
    return call.hasInput(1) ? reduction<reducedBy<Extreme>>(call) : reduction<extremeOfAll<Extreme>>(call);
}

Expr sumOfMagnitudes(Expr x, DimsRef axes)
{
    return sum(abs(x), axes);
}

Expr sumOfSquares(Expr x, DimsRef axes)
{
    return sum(x * x, axes);
}

Expr logOfSum(Expr x, DimsRef axes)
{
    return log(sum(x, axes));
}

Expr logSumExp(Expr x, DimsRef axes)
{
    requireFloat(x, "x");
    const Expr largest = reduce(Primitive::ReduceMax, x, axes);
    const Expr shift = select(isInf(largest), 0, largest);
    return withGradientOf(x, log(sum(exp(x - shift), axes)) + shift,
                          [x](Expr gradient, Expr y) { return gradient * exp(x - y); });
}

/// A NaN counts as the extreme, as in NumPy and PyTorch.
template <Primitive Extreme>
Expr positionOfExtreme(const Call& call)
{
    const Expr x = detach(call.input(0));
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    if (x.size(axis) == 0)
        fail("axis {} of {} is empty, so it has no extreme", axis, typeOf(x));
    const Expr isExtreme = equal(x, reduce(Extreme, x, {axis})) | isNan(x);
    const Expr positions = positionsAlong(x, axis);
    const Expr result =
        call.flag("select_last_index")
            ? reduce(Primitive::ReduceMax, select(isExtreme, positions, 0), {axis})
            : reduce(Primitive::ReduceMin, select(isExtreme, positions, integer(call.trace(), x.size(axis))), {axis});
    return call.flag("keepdims") ? result : squeeze(result, axis);
}

Expr runningSum(const Call& call)
{
    Expr x = call.input(0);
    const int axis = normalizeAxis(readInteger(call.input(1), "axis"), x.rank());
    if (call.flag("reverse"))
        x = flip(x, axis);
    if (call.flag("exclusive") && x.size(axis) > 0)
        x = padWith(slice(x, axis, 0, x.size(axis) - 1), axis, 1, 0, scalarLike(x, 0));
    x = cumulativeSum(x, axis);
    return call.flag("reverse") ? flip(x, axis) : x;
}

/// The position of the best element that is not taken: the first of equals, with NaN above all numbers.
Expr bestRemaining(Expr x, Expr isTaken, int axis, bool largest)
{
    const Expr isNumber = !isNan(x);
    const Expr numbers = select(isNumber, x, 0);
    const Expr worst = reduce(largest ? Primitive::ReduceMin : Primitive::ReduceMax, numbers, {axis});
    const Expr isBest = largest ? equal(x, reduce(Primitive::ReduceMax, select(isTaken, worst, x), {axis})) | !isNumber
                                : equal(x, reduce(Primitive::ReduceMin, select(isTaken | !isNumber, worst, x), {axis}));
    const Expr size = integer(x.trace(), x.size(axis));
    const Expr positions = positionsAlong(x, axis);
    const Expr order = select(isTaken, size + size, select(isBest, positions, positions + size));
    return rem(reduce(Primitive::ReduceMin, order, {axis}), size);
}

/// One pass per result, which suits the small k of beam search and routing.
Exprs topK(const Call& call)
{
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const std::int64_t k = readInteger(call.input(1), "k");
    if (k < 0 || k > x.size(axis))
        fail("k must be between 0 and {}, the size of axis {} of {}, but is {}", x.size(axis), axis, typeOf(x), k);
    Exprs picks{full(call.trace(), DType::Int64, withSize(x.sizes(), axis, 0), 0)};
    Expr isTaken = full(call.trace(), DType::Bool, {}, 0);
    for (std::int64_t place = 0; place < k; ++place) {
        picks.push_back(bestRemaining(detach(x), isTaken, axis, call.flag("largest")));
        isTaken = isTaken | equal(positionsAlong(x, axis), picks.back());
    }
    const Expr indices = prim::concat(picks, axis);
    return {gather(x, axis, indices), indices};
}

} // namespace

void addReductions(Family family)
{
    const auto addReduction = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) {
        family.add(name, {"x", "axes?"}, help, compute).attribute("keepdims", 1).attribute("noop_with_empty_axes", 0);
    };
    addReduction("reduce_sum", "The sum over axes, by default all.", reduction<prim::sum>);
    addReduction("reduce_mean", "The mean over axes, by default all.", reduction<mean>);
    addReduction("reduce_prod", "The product over axes, by default all.",
                 reduction<reducedBy<Primitive::ReduceProduct>>);
    addReduction("reduce_max", "The largest element. Ties share the gradient.", extreme<Primitive::ReduceMax>);
    addReduction("reduce_min", "The smallest element. Ties share the gradient.", extreme<Primitive::ReduceMin>);
    addReduction("reduce_l1", "The sum of absolute values.", reduction<sumOfMagnitudes>);
    addReduction("reduce_l2", "The Euclidean norm. Its gradient at 0 is 0.", reduction<euclideanNorm>);
    addReduction("reduce_sum_square", "The sum of squares.", reduction<sumOfSquares>);
    addReduction("reduce_log_sum", "The logarithm of the sum.", reduction<logOfSum>);
    addReduction("reduce_log_sum_exp", "log(sum(exp(x))), without its overflow.", reduction<logSumExp>);

    const auto addPosition = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) {
        family.add(name, {"x"}, help, compute)
            .attribute("axis", 0)
            .attribute("keepdims", 1)
            .attribute("select_last_index", 0)
            .noGradient();
    };
    addPosition("argmax", "The position of the largest element along an axis.",
                positionOfExtreme<Primitive::ReduceMax>);
    addPosition("argmin", "The position of the smallest element along an axis.",
                positionOfExtreme<Primitive::ReduceMin>);

    family.add("cumsum", {"x", "axis"}, "Running sums along an axis.", runningSum)
        .attribute("exclusive", 0)
        .attribute("reverse", 0);
    family.add("top_k", {"x", "k"}, "The k largest or smallest elements along an axis, in order.", topK)
        .outputs({"values", "indices"})
        .attribute("axis", -1)
        .attribute("largest", 1)
        .attribute("sorted", 1);
}

} // namespace backstep::ops
