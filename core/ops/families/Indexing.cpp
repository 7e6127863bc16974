#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// Such an index is an offset into a view, so neither it nor its gradient touches the rest of the tensor.
bool isOneHostIndex(Expr indices)
{
    return indices.count() == 1 && isOnHost(indices);
}

/// x[..., indices, ...], with the indices flattened.
Expr take(Expr x, int axis, Expr indices)
{
    if (isOneHostIndex(indices))
        return slice(x, axis, indices, 1);
    return gather(x, axis, broadcast(alongAxis(indices, axis, x.rank()), withSize(x.sizes(), axis, indices.count())));
}

Expr gatherSlices(const Call& call)
{
    const Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const DimsRef sizes = x.sizes();
    return reshape(take(x, axis, indices), joined(sizes.slice(0, axis), indices.sizes(), sizes.slice(axis + 1)));
}

void requireElementIndices(Expr x, Expr indices, int axis)
{
    requireRank(indices, x.rank(), "indices");
    for (int other = 0; other < x.rank(); ++other) {
        if (other != axis && indices.size(other) > x.size(other))
            fail("'indices' is {}, which is larger than {} on axis {}", typeOf(indices), typeOf(x), other);
    }
}

Expr gatherElements(const Call& call)
{
    Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    requireElementIndices(x, indices, axis);
    for (int other = 0; other < x.rank(); ++other) {
        if (other != axis)
            x = slice(x, other, 0, indices.size(other));
    }
    return gather(x, axis, indices);
}

Combine combination(const Call& call)
{
    return choice(call, "reduction", {"none", "add"}) == "add" ? Combine::Add : Combine::Replace;
}

/// `indices` may cover only the first part of the other axes.
Expr scatterIntoCorner(Expr base, int axis, Expr indices, Expr values, Combine combine)
{
    for (int other = 0; other < base.rank(); ++other) {
        if (other != axis && indices.size(other) < base.size(other)) {
            const Expr corner = slice(base, other, 0, indices.size(other));
            return update(base, other, integer(base.trace(), 0),
                          scatterIntoCorner(corner, axis, indices, values, combine));
        }
    }
    return scatter(base, axis, indices, values, combine);
}

Expr scatterElements(const Call& call)
{
    const Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    requireElementIndices(x, indices, axis);
    requireSizes(call.input(2), indices.sizes(), "updates");
    return scatterIntoCorner(x, axis, indices, storableIn(x, call.input(2)), combination(call));
}

/// How many of the axes of `x`, from `first` on, each tuple of `indices` addresses.
int tupleLength(Expr x, Expr indices, int first)
{
    requireRankAtLeast(indices, first + 1, "indices");
    if (indices.size(-1) < 1 || indices.size(-1) > x.rank() - first) {
        fail("the last size of 'indices' must be between 1 and {} for {}, but 'indices' is {}", x.rank() - first,
             typeOf(x), typeOf(indices));
    }
    return static_cast<int>(indices.size(-1));
}

/// A list of the row-major positions in `sizes` of the tuples along the last axis of `indices`.
Expr flatPositions(Expr indices, DimsRef sizes)
{
    const std::int64_t count = indices.count() / indices.size(-1);
    if (sizes.size() == 1)
        return reshape(indices, {count});
    const Expr tuples = reshape(indices, {count, indices.size(-1)});
    Expr positions = integer(indices.trace(), 0);
    for (int axis = 0; axis < countOf(sizes); ++axis) {
        const Expr coordinate = reshape(slice(tuples, 1, axis, 1), {count});
        const Expr size = integer(indices.trace(), sizes[axis]);
        // A bad coordinate could add up to a good position. Fetching a zero with it checks its range.
        const Expr zero = take(full(indices.trace(), DType::Int64, {sizes[axis]}, 0), 0, coordinate);
        positions = positions * size + coordinate + select(coordinate < 0, size, 0) + zero;
    }
    return positions;
}

Expr gatherNd(const Call& call)
{
    const Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const std::int64_t given = call.integer("batch_dims");
    if (given < 0 || given >= x.rank())
        fail("batch_dims must be between 0 and {} for {}, but is {}", x.rank() - 1, typeOf(x), given);
    const int batchRank = static_cast<int>(given);
    const int length = tupleLength(x, indices, batchRank);
    const DimsRef batch = DimsRef(x.sizes()).slice(0, batchRank);
    const DimsRef addressed = DimsRef(x.sizes()).slice(batchRank, length);
    const DimsRef rest = DimsRef(x.sizes()).slice(batchRank + length);
    const DimsRef tuples = DimsRef(indices.sizes()).slice(0, indices.rank() - 1);
    if (tuples.slice(0, batchRank) != batch)
        fail("{} and {} must agree on their first {} axes", typeOf(x), typeOf(indices), batchRank);

    const Expr rows = reshape(x, joined(batch, {elementCount(addressed)}, rest));
    const Expr positions = flatPositions(indices, addressed);
    if (batchRank == 0)
        return reshape(take(rows, 0, positions), joined(tuples, rest));
    const Dims leading = joined(batch, {elementCount(tuples.slice(batchRank))});
    const Expr spread = broadcast(reshape(positions, joined(leading, Dims(rest.size(), 1))), joined(leading, rest));
    return reshape(gather(rows, batchRank, spread), joined(tuples, rest));
}

Expr scatterNd(const Call& call)
{
    const Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const int length = tupleLength(x, indices, 0);
    const DimsRef addressed = DimsRef(x.sizes()).slice(0, length);
    const DimsRef rest = DimsRef(x.sizes()).slice(length);
    requireSizes(call.input(2), joined(DimsRef(indices.sizes()).slice(0, indices.rank() - 1), rest), "updates");

    const Expr rows = reshape(x, joined({elementCount(addressed)}, rest));
    const Expr positions = flatPositions(indices, addressed);
    const Expr values = reshape(storableIn(x, call.input(2)), joined({positions.count()}, rest));
    if (isOneHostIndex(positions))
        return reshape(update(rows, 0, positions, values, combination(call)), x.sizes());
    const Expr spread = broadcast(alongAxis(positions, 0, values.rank()), values.sizes());
    return reshape(scatter(rows, 0, spread, values, combination(call)), x.sizes());
}

Expr nonZero(Expr x)
{
    const Expr isSet = cast(reshape(x, {x.count()}), DType::Bool);
    const Expr ones = cast(isSet, DType::Int64);
    const std::int64_t count = readInteger(sum(ones, {0}), "count");
    if (x.rank() == 0 || count == 0)
        return full(x.trace(), DType::Int64, {x.rank(), count}, 0);
    // The zeros all land in a spare slot at the front.
    const Expr slots = select(isSet, cumulativeSum(ones, 0), 0);
    const Expr packed = scatter(full(x.trace(), DType::Int64, {count + 1}, 0), 0, slots, iota(x.trace(), {x.count()}));
    const auto column = [x](DimsRef values) {
        return constant(x.trace(), Tensor::fromInts(DType::Int64, {x.rank(), 1}, values));
    };
    return rem(slice(packed, 0, 1, count) / column(rowMajorStrides(x.sizes())), column(x.sizes()));
}

} // namespace

void addIndexing(Family family)
{
    family.add("gather", {"x", "indices"}, "The slices at some positions of an axis: x[indices].", gatherSlices)
        .attribute("axis", 0);
    family.add("gather_elements", {"x", "indices"}, "One element per index, along an axis.", gatherElements)
        .attribute("axis", 0);
    family.add("gather_nd", {"x", "indices"}, "The slices that tuples of indices address.", gatherNd)
        .attribute("batch_dims", 0);
    family
        .add("scatter_elements", {"x", "indices", "updates"}, "x with one element per index replaced or increased.",
             scatterElements)
        .attribute("axis", 0)
        .attribute("reduction", "none");
    family
        .add("scatter_nd", {"x", "indices", "updates"}, "x with slices replaced or increased: x[indices] = updates.",
             scatterNd)
        .attribute("reduction", "none");
    family.add("non_zero", "The indices of the elements that are not 0, a row per axis.", nonZero).noGradient();
}

} // namespace backstep::ops
