#include "core/base/Fault.h"
#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Operands.h"
#include "core/ops/Scan.h"
#include "core/primitives/Complex.h"

#include <cmath>
#include <limits>

namespace backstep::ops {
namespace {

/// Keeps its axes, with size 1.
using Reducer = Expr (*)(Expr x, DimsRef axes);

Expr reduceAxes(const Call& call, const std::function<Expr(Expr x, DimsRef axes)>& reducer)
{
    const Expr x = call.input(0);
    Dims axes = call.hasInput(1) ? normalizeAxes(readIntegers(call.input(1), "axes"), x.rank()) : Dims();
    if (axes.empty() && !call.flag("noop_with_empty_axes"))
        axes = allAxes(x);
    std::ranges::sort(axes);
    const Expr result = reducer(x, axes);
    return call.flag("keepdims") ? result : withoutAxes(result, axes);
}

template <Reducer Reduce>
Expr reduction(const Call& call)
{
    return reduceAxes(call, Reduce);
}

/// For a function of floats that ONNX also takes of integers.
template <Reducer Reduce>
Expr realReduction(const Call& call)
{
    return reduceAxes(call, [](Expr x, DimsRef axes) {
        return isInteger(x.dtype()) ? cast(Reduce(cast(x, DType::Float64), axes), x.dtype()) : Reduce(x, axes);
    });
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
    return reduceAxes(call, [&](Expr x, DimsRef axes) {
        for (const std::int64_t axis : axes) {
            if (x.size(axis) == 0 && call.flag(checkedAttribute))
                failForOperand("axis {} of {} is empty, so it has no extreme", axis, typeOf(x));
        }
        return call.hasInput(1) ? reduce(Extreme, x, axes) : extremeOfAll<Extreme>(x, axes);
    });
}

Expr sumOfMagnitudes(Expr x, DimsRef axes)
{
    return sum(abs(x), axes);
}

Expr sumOfSquares(Expr x, DimsRef axes)
{
    return sum(realPart(x * conjugate(x)), axes);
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

Expr normOfOrder(Expr x, DimsRef axes, double p)
{
    requireFloat(x, "x");
    if (p == 0)
        return sum(cast(!equal(x, 0), x.dtype()), axes);
    if (std::isinf(p)) {
        const Expr extreme = reduce(p > 0 ? Primitive::ReduceMax : Primitive::ReduceMin, abs(x), axes);
        return withGradientOf(x, extreme, [x, axes = axes.vec()](Expr gradient, Expr norm) {
            const Expr isChosen = cast(equal(abs(x), norm) | isNan(x), x.dtype());
            return sign(x) * (gradient / sum(isChosen, axes) * isChosen);
        });
    }
    const auto raised = [](Expr base, double exponent) { return pow(base, scalarLike(base, exponent)); };
    return withGradientOf(x, raised(sum(raised(abs(x), p), axes), 1 / p), [=](Expr gradient, Expr norm) {
        const Expr scaled = sign(x) * raised(abs(x), p - 1);
        if (p < 1)
            return select(equal(x, 0), 0, scaled) * gradient * raised(norm, 1 - p);
        return scaled * select(equal(norm, 0), 0, gradient / raised(norm, p - 1));
    });
}

Expr vectorNorm(const Call& call)
{
    return reduceAxes(call, [&](Expr x, DimsRef axes) {
        return normOfOrder(isComplex(x.dtype()) ? abs(x) : x, axes, call.real("p"));
    });
}

/// A NaN counts as the extreme, as in NumPy and PyTorch. TensorFlow passes over it.
template <Primitive Extreme>
Expr positionOfExtreme(const Call& call)
{
    constexpr double worst = std::numeric_limits<double>::infinity() * (Extreme == Primitive::ReduceMax ? -1 : 1);
    const Expr given = detach(call.input(0));
    const Expr x = followsTensorFlow(call) && isFloat(given.dtype()) ? select(isNan(given), worst, given) : given;
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    if (x.size(axis) == 0)
        failForOperand("axis {} of {} is empty, so it has no extreme", axis, typeOf(x));
    const Expr isExtreme = equal(x, reduce(Extreme, x, {axis})) | isNan(x);
    const Expr positions = positionsAlong(x, axis);
    const Expr result =
        call.flag("select_last_index")
            ? reduce(Primitive::ReduceMax, select(isExtreme, positions, 0), {axis})
            : reduce(Primitive::ReduceMin, select(isExtreme, positions, integer(call.trace(), x.size(axis))), {axis});
    return call.flag("keepdims") ? result : squeeze(result, axis);
}

/// The product of all other elements along `axes`, with no division: it is right where the whole product underflows.
Expr productOfOthers(Expr x, DimsRef axes)
{
    Expr others = scalarLike(x, 1);
    for (const std::int64_t axis : axes) {
        const auto productBefore = [axis](Expr factors) {
            const Expr allButLast = slice(factors, axis, 0, factors.size(axis) - 1);
            return cumulativeProduct(padWith(allButLast, static_cast<int>(axis), 1, 0, scalarLike(factors, 1)), axis);
        };
        others = others * productBefore(x) * flip(productBefore(flip(x, axis)), axis);
        x = reduce(Primitive::ReduceProduct, x, {axis});
    }
    return others;
}

/// PyTorch divides the product by each element for the gradient, and TensorFlow and JAX multiply the others.
Expr productOver(const Call& call)
{
    return reduceAxes(call, [&](Expr x, DimsRef axes) {
        const Expr product = reduce(Primitive::ReduceProduct, x, axes);
        if (!(followsTensorFlow(call) || followsJax(call)) || x.count() == 0)
            return product;
        return withGradientOf(x, product, [x, reduced = axes.vec()](Expr gradient, Expr) {
            return gradient * productOfOthers(x, reduced);
        });
    });
}

} // namespace

void addReductions(Family family)
{
    const auto addReduction = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) -> Family& {
        family.add(name, {"x", "axes?"}, help, compute).controlledBy({"axes"}).kind(OperatorKind::Reduction);
        return family.attribute("keepdims", 1).attribute("noop_with_empty_axes", 0);
    };
    addReduction("reduce_sum", "The sum over axes, by default all.", reduction<prim::sum>)
        .autocastsToFloat32()
        .promotes(Promotion::Accumulation)
        .takesComplex();
    addReduction("reduce_mean", "The mean over axes, by default all.", reduction<mean>).takesComplex();
    withConventions(addReduction("reduce_prod", "The product over axes, by default all.", productOver))
        .autocastsToFloat32()
        .promotes(Promotion::Accumulation)
        .takesComplex();
    addReduction("reduce_max", "The largest element. Ties share the gradient.", extreme<Primitive::ReduceMax>)
        .attribute(checkedAttribute, 0);
    addReduction("reduce_min", "The smallest element. Ties share the gradient.", extreme<Primitive::ReduceMin>)
        .attribute(checkedAttribute, 0);
    addReduction("reduce_l1", "The sum of absolute values.", reduction<sumOfMagnitudes>)
        .autocastsToFloat32()
        .takesComplex();
    addReduction("reduce_l2", "The Euclidean norm. Its gradient at 0 is 0.", realReduction<euclideanNorm>)
        .autocastsToFloat32()
        .takesComplex();
    addReduction("reduce_sum_square", "The sum of squared magnitudes.", reduction<sumOfSquares>).takesComplex();
    addReduction("reduce_log_sum", "The logarithm of the sum.", realReduction<logOfSum>).autocastsToFloat32();
    addReduction("reduce_log_sum_exp", "log(sum(exp(x))), without its overflow.", realReduction<logSumExp>)
        .autocastsToFloat32()
        .promotes(Promotion::Float)
        .domain(Domain::Scores);
    addReduction("vector_norm", "The p-norm. Its gradient at 0 is 0.", vectorNorm)
        .autocastsToFloat32()
        .attribute("p", 2.0)
        .takesComplex();

    const auto addPosition = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) {
        withConventions(family.add(name, {"x"}, help, compute))
            .attribute("axis", 0)
            .attribute("keepdims", 1)
            .attribute("select_last_index", 0)
            .kind(OperatorKind::Reduction)
            .noGradient();
    };
    addPosition("argmax", "The position of the largest element along an axis.",
                positionOfExtreme<Primitive::ReduceMax>);
    addPosition("argmin", "The position of the smallest element along an axis.",
                positionOfExtreme<Primitive::ReduceMin>);
}

} // namespace backstep::ops
