#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <bit>

// In every order here the first of equals comes first, and NaN is above all numbers.
namespace backstep::ops {
namespace {

/// The position of the best element that is not taken.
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
Expr positionsOfBest(Expr x, int axis, std::int64_t k, bool largest)
{
    Exprs picks{full(x.trace(), DType::Int64, withSize(x.sizes(), axis, 0), 0)};
    Expr isTaken = full(x.trace(), DType::Bool, {}, 0);
    for (std::int64_t place = 0; place < k; ++place) {
        picks.push_back(bestRemaining(x, isTaken, axis, largest));
        isTaken = isTaken | equal(positionsAlong(x, axis), picks.back());
    }
    return prim::concat(picks, axis);
}

/// By a bitonic network, over an axis padded to a power of two.
Expr sortedPositions(Expr x, int axis, bool descends)
{
    const std::int64_t size = x.size(axis);
    const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
    const auto number = [&](std::int64_t value) { return integer(x.trace(), value); };
    x = padWith(x, axis, 0, padded - size, scalarLike(x, 0));
    const Expr places = positionsAlong(x, axis);
    const auto hasBit = [&](std::int64_t bit) { return equal(rem(places / number(bit), number(2)), 1); };
    const auto isBelow = [](Expr a, Expr b) { return (a < b) | (isNan(b) & !isNan(a)); };
    const auto precedes = [&](Expr i, Expr j) {
        const Expr a = gather(x, axis, descends ? j : i);
        const Expr b = gather(x, axis, descends ? i : j);
        return select(maximum(i, j) >= number(size), i < j, isBelow(a, b) | ((i < j) & !isBelow(b, a)));
    };
    Expr order = broadcast(places, x.sizes());
    for (std::int64_t run = 2; run <= padded; run *= 2) {
        for (std::int64_t gap = run / 2; gap > 0; gap /= 2) {
            const Expr partners = places + select(hasBit(gap), number(-gap), number(gap));
            const Expr others = gather(order, axis, broadcast(partners, x.sizes()));
            order = select(equal(precedes(order, others), equal(hasBit(gap), hasBit(run))), order, others);
        }
    }
    return order;
}

Exprs topK(const Call& call)
{
    constexpr std::int64_t mostPasses = 16;
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const std::int64_t k = readInteger(call.input(1), "k");
    if (k < 0 || k > x.size(axis))
        fail("k must be between 0 and {}, the size of axis {} of {}, but is {}", x.size(axis), axis, typeOf(x), k);
    const Expr indices = k <= mostPasses ? positionsOfBest(detach(x), axis, k, call.flag("largest"))
                                         : slice(sortedPositions(detach(x), axis, call.flag("largest")), axis, 0, k);
    return {gather(x, axis, indices), indices};
}

} // namespace

void addSorting(Family family)
{
    family.add("top_k", {"x", "k"}, "The k largest or smallest elements along an axis, in order.", topK)
        .outputs({"values", "indices"})
        .attribute("axis", -1)
        .attribute("largest", 1)
        .attribute("sorted", 1);
}

} // namespace backstep::ops
