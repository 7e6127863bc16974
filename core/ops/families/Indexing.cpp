#include "core/ops/Checks.h"
#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

Expr gatherSlices(const Call& call)
{
    const Expr x = call.input(0);
    const Expr indices = asIndices(call.input(1), "indices");
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const DimsRef sizes = x.sizes();
    checkIndices(call, indices, {sizes[axis]});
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
    checkIndices(call, indices, {x.size(axis)});
    for (int other = 0; other < x.rank(); ++other) {
        if (other != axis)
            x = slice(x, other, 0, indices.size(other));
    }
    return gather(x, axis, indices);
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
    checkIndices(call, indices, {x.size(axis)});
    requireSizes(call.input(2), indices.sizes(), "updates");
    return scatterIntoCorner(x, axis, indices, storableIn(x, call.input(2)), combinationOf(call));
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

    checkIndices(call, indices, addressed);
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

    checkIndices(call, indices, addressed);
    const Expr rows = reshape(x, joined({elementCount(addressed)}, rest));
    const Expr positions = flatPositions(indices, addressed);
    const Expr values = reshape(storableIn(x, call.input(2)), joined({positions.count()}, rest));
    return reshape(put(rows, 0, positions, values, combinationOf(call)), x.sizes());
}

Expr scatterIntoCache(const Call& call)
{
    const Expr cache = call.input(0);
    const Expr values = storableIn(cache, call.input(1));
    const int axis = normalizeAxis(call.integer("axis"), cache.rank());
    const bool wraps = choice(call, "mode", {"linear", "circular"}) == "circular";
    requireRank(values, cache.rank(), "update");
    if (axis == 0 || values.size(axis) > cache.size(axis))
        fail("cannot write {} into {} along axis {}", typeOf(values), typeOf(cache), axis);
    if (!call.hasInput(2))
        return update(cache, axis, integer(call.trace(), 0), values);
    requireSizes(call.input(2), {cache.size(0)}, "write_indices");
    const Expr size = integer(call.trace(), cache.size(axis));
    const Expr places =
        alongAxis(asIndices(call.input(2), "write_indices"), 0, cache.rank()) + positionsAlong(values, axis);
    // A negative place must not count from the end.
    const Expr targets = wraps ? floorMod(places, size) : select(places < 0, places - size, places);
    return scatter(cache, axis, broadcast(targets, values.sizes()), values);
}

Expr compressSlices(const Call& call)
{
    const bool hasAxis = call.hasAttribute("axis");
    const Expr x = hasAxis ? call.input(0) : reshape(call.input(0), {call.input(0).count()});
    requireBool(call.input(1), "condition");
    requireRank(call.input(1), 1, "condition");
    return take(x, hasAxis ? normalizeAxis(call.integer("axis"), x.rank()) : 0, nonZero(call.input(1)));
}

Expr reverseEachSequence(const Call& call)
{
    const Expr x = call.input(0);
    const Dims axes = normalizeAxes({call.integer("batch_axis"), call.integer("time_axis")}, x.rank());
    const int time = static_cast<int>(axes[1]);
    requireSizes(call.input(1), {x.size(axes[0])}, "lengths");
    const Expr lengths = alongAxis(asIndices(call.input(1), "lengths"), static_cast<int>(axes[0]), x.rank());
    const Expr places = positionsAlong(x, time);
    // A negative length becomes an index out of range, as one that is too long does.
    const Expr sources = select(lengths < 0, lengths - integer(call.trace(), x.size(time)),
                                select(places < lengths, lengths - 1 - places, places));
    return gather(x, time, broadcast(sources, x.sizes()));
}

} // namespace

void addIndexing(Family family)
{
    family.add("gather", {"x", "indices"}, "The slices at some positions of an axis: x[indices].", gatherSlices)
        .attribute("axis", 0)
        .attribute(checkedAttribute, 0)
        .kind(OperatorKind::Selection);
    family.add("gather_elements", {"x", "indices"}, "One element per index, along an axis.", gatherElements)
        .attribute("axis", 0)
        .attribute(checkedAttribute, 0)
        .takesComplex();
    family.add("gather_nd", {"x", "indices"}, "The slices that tuples of indices address.", gatherNd)
        .attribute("batch_dims", 0)
        .attribute(checkedAttribute, 0)
        .takesComplex();
    family
        .add("scatter_elements", {"x", "indices", "updates"},
             "x with one element per index replaced, or combined by add, mul, max or min.", scatterElements)
        .attribute("axis", 0)
        .attribute("reduction", "none")
        .attribute(checkedAttribute, 0)
        .takesComplex();
    family
        .add("scatter_nd", {"x", "indices", "updates"},
             "x[indices] = updates, or combined with them by add, mul, max or min.", scatterNd)
        .attribute("reduction", "none")
        .attribute(checkedAttribute, 0)
        .takesComplex();
    family
        .add("tensor_scatter", {"cache", "update", "write_indices?"},
             "Writes each sample's update into its cache, from an index of its own.", scatterIntoCache)
        .attribute("axis", -2)
        .attribute("mode", "linear");
    family
        .add("compress", {"x", "condition"}, "The elements, or the slices of an axis, where the condition holds.",
             compressSlices)
        .optional("axis", 0)
        .takesComplex();
    family
        .add("reverse_sequence", {"x", "lengths"}, "Reverses the first elements of each sequence of a batch.",
             reverseEachSequence)
        .attribute("batch_axis", 1)
        .attribute("time_axis", 0)
        .takesComplex();
    family.add("non_zero", "The indices of the elements that are not 0, a row per axis.", nonZero)
        .noGradient()
        .takesComplex();
}

} // namespace backstep::ops
