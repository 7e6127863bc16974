#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <limits>

namespace backstep::ops {
namespace {

/// By bisection along the last axis. The two agree on all axes before it.
Expr bisected(Expr sorted, Expr values, bool passesEquals)
{
    const std::int64_t size = sorted.size(-1);
    Expr low = full(values.trace(), DType::Int64, values.sizes(), 0);
    Expr high = broadcast(integer(values.trace(), size), values.sizes());
    for (std::int64_t widest = size; widest > 0; widest /= 2) {
        const Expr middle = (low + high) / 2;
        const Expr met = gather(sorted, -1, minimum(middle, integer(values.trace(), size - 1)));
        const Expr liesBeyond = (low < high) & !(passesEquals ? met > values : met >= values);
        low = select(liesBeyond, middle + 1, low);
        high = select(liesBeyond, high, middle);
    }
    return low;
}

Expr insertionPoints(const Call& call)
{
    const Exprs in = promoted({detach(call.input(0)), detach(call.input(1))});
    const Expr sorted = in[0];
    const Expr values = in[1];
    requireRankAtLeast(sorted, 1, "sorted");
    if (sorted.rank() == 1)
        return reshape(bisected(sorted, reshape(values, {values.count()}), call.flag("right")), values.sizes());
    requireRank(values, sorted.rank(), "values");
    requireSizes(values, withSize(sorted.sizes(), sorted.rank() - 1, values.size(-1)), "values");
    return bisected(sorted, values, call.flag("right"));
}

struct SegmentReduction {
    Combine combine = Combine::Add;
    double neutral = 0;
};

SegmentReduction segmentReduction(std::string_view name)
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (name == "max")
        return {Combine::Max, -infinity};
    if (name == "min")
        return {Combine::Min, infinity};
    return name == "prod" ? SegmentReduction{Combine::Multiply, 1} : SegmentReduction();
}

/// PyTorch shares a positive gradient among the elements that tie, and gives each of them a negative one whole.
Expr withGradientOfExtremes(Expr x, int axis, Expr slots, Expr extremes)
{
    return withGradientOf(x, extremes, [=](Expr gradient, Expr y) {
        const Expr isChosen = equal(x, gather(y, axis, slots)) | isNan(x);
        const Expr ties = scatter(zerosLike(y), axis, slots, cast(isChosen, x.dtype()), Combine::Add);
        return select(isChosen, gather(select(gradient > 0, gradient / ties, gradient), axis, slots), 0);
    });
}

Expr reduceSegments(const Call& call)
{
    const Expr x = call.input(0);
    const Expr offsets = asIndices(call.input(1), "offsets");
    requireFloat(x, "x");
    requireRankAtLeast(offsets, 1, "offsets");
    requireRankAtLeast(x, offsets.rank(), "x");
    const int axis = offsets.rank() - 1;
    const Dims leading = DimsRef(x.sizes()).slice(0, offsets.rank()).vec();
    const std::int64_t count = std::max<std::int64_t>(offsets.size(axis) - 1, 0);
    requireSizes(offsets, withSize(leading, axis, count + 1), "offsets");
    requireRange(offsets, integer(call.trace(), 0), integer(call.trace(), x.size(axis)), "the offset");

    // What lies before the first segment or after the last lands in a spare slot at that end.
    const auto alongSegments = [&](Expr perPlace) {
        return reshape(perPlace, joined(perPlace.sizes(), Dims(x.rank() - offsets.rank(), 1)));
    };
    const Expr places = broadcast(iota(call.trace(), {x.size(axis)}), leading);
    const Expr slots = broadcast(alongSegments(bisected(offsets, places, true)), x.sizes());
    const std::string_view name = choice(call, "reduction", {"sum", "mean", "prod", "max", "min"});
    const auto [combine, neutral] = segmentReduction(name);
    const Expr start = full(call.trace(), x.dtype(), withSize(x.sizes(), axis, count + 2),
                            call.hasAttribute("initial") ? call.real("initial") : neutral);
    Expr totals = scatter(start, axis, slots, x, combine);
    if (combine == Combine::Max || combine == Combine::Min)
        totals = withGradientOfExtremes(x, axis, slots, totals);
    totals = slice(totals, axis, 1, count);
    if (name != "mean")
        return totals;
    const Expr lengths =
        cast(alongSegments(slice(offsets, axis, 1, count) - slice(offsets, axis, 0, count)), x.dtype());
    return totals / (call.hasAttribute("initial") ? maximum(lengths, scalarLike(lengths, 1)) : lengths);
}

} // namespace

void addSegments(Family family)
{
    family
        .add("search_sorted", {"sorted", "values"},
             "Where each value belongs in the last axis of sorted: before its equals, or with right, after them.",
             insertionPoints)
        .attribute("right", 0)
        .promotes(Promotion::Common)
        .noGradient();
    family
        .add("segment_reduce", {"x", "offsets"},
             "The sum, mean, prod, max or min of x from each offset to the next, along the last axis of offsets.",
             reduceSegments)
        .attribute("reduction", "sum")
        .optional("initial", 0.0)
        .controlledBy({"offsets"});
}

} // namespace backstep::ops
