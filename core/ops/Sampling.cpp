#include "core/ops/Sampling.h"

#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Checks.h"

namespace backstep::ops {
namespace {

constexpr int TapAxis = 1;

/// `combine` of each tap of `outer` with each of `inner`.
Expr everyPair(Primitive combine, Expr outer, Expr inner)
{
    const Expr pairs = prim::elementwise(combine, {unsqueeze(outer, TapAxis + 1), unsqueeze(inner, TapAxis)});
    const DimsRef sizes = pairs.sizes();
    return reshape(pairs, joined({sizes[0], sizes[1] * sizes[2]}, sizes.slice(3)));
}

} // namespace

Taps nearestTaps(Expr coordinates)
{
    return {round(coordinates), select(isNan(coordinates), coordinates, 1)};
}

Taps linearTaps(Expr coordinates)
{
    const Expr below = floor(detach(coordinates));
    const Expr fraction = coordinates - below;
    const Expr offsets = countingLike(coordinates, TapAxis, 2);
    return {below + offsets, select(offsets > 0, fraction, 1 - fraction)};
}

Taps cubicTaps(Expr coordinates)
{
    constexpr double a = -0.75;
    const Expr offsets = countingLike(coordinates, TapAxis, 4) - 1;
    const Expr positions = floor(detach(coordinates)) + offsets;
    const Expr distance = select(offsets > 0, positions - coordinates, coordinates - positions);
    return {positions, select((offsets < 0) | (offsets > 1), a * (((distance - 5) * distance + 8) * distance - 4),
                              ((a + 2) * distance - (a + 3)) * distance * distance + 1)};
}

Expr weightedTaps(Expr x, ArrayRef<Taps> byAxis)
{
    const DimsRef spatial = DimsRef(x.sizes()).slice(2);
    if (elementCount(spatial) == 0)
        fail("there is nothing to sample in {}", typeOf(x));
    const Dims strides = rowMajorStrides(spatial);
    Expr places;
    Expr weights;
    Expr isInside;
    for (int axis = 0; axis < countOf(byAxis); ++axis) {
        const Taps& taps = byAxis[axis];
        const Expr fits = (taps.positions >= 0) & (taps.positions < static_cast<double>(spatial[axis]));
        const Expr offsets = cast(select(fits, taps.positions, 0), DType::Int64) * integer(x.trace(), strides[axis]);
        places = axis == 0 ? offsets : everyPair(Primitive::Add, places, offsets);
        weights = axis == 0 ? taps.weights : everyPair(Primitive::Mul, weights, taps.weights);
        isInside = axis == 0 ? fits : everyPair(Primitive::Min, isInside, fits);
    }
    const DimsRef samples = DimsRef(places.sizes()).slice(1);
    const Expr planes = reshape(x, {x.size(0), x.size(1), elementCount(spatial)});
    const Expr index = reshape(places, {places.size(0), 1, elementCount(samples)});
    const Expr values = gather(planes, 2, broadcast(index, withSize(planes.sizes(), 2, index.size(2))));
    return select(unsqueeze(isInside, 1), reshape(values, joined({x.size(0), x.size(1)}, samples)), 0) *
           unsqueeze(cast(weights, x.dtype()), 1);
}

Expr countingLike(Expr other, int axis, std::int64_t count)
{
    return cast(iota(other.trace(), withSize(Dims(other.rank(), 1), axis, count)), other.dtype());
}

Expr fromTheFront(Expr indices, std::int64_t size, std::string_view what)
{
    const Expr last = integer(indices.trace(), size - 1);
    explainWhere((indices < 0) | (indices > last), {indices, integer(indices.trace(), 0), last},
                 [message = outOfRangeMessage(what, true, true)](const auto& quoted) {
                     return withGapsFilled(message, quoted);
                 });
    return select(indices < 0, indices - integer(indices.trace(), size), indices);
}

} // namespace backstep::ops
