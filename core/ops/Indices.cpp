#include "core/ops/Indices.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

namespace backstep::ops {
namespace {

/// Such an index is an offset into a view, so neither it nor its gradient touches the rest of the tensor.
bool isOneHostIndex(Expr indices)
{
    return indices.count() == 1 && isOnHost(indices);
}

} // namespace

Expr take(Expr x, int axis, Expr indices)
{
    if (isOneHostIndex(indices))
        return slice(x, axis, indices, 1);
    return gather(x, axis, broadcast(alongAxis(indices, axis, x.rank()), withSize(x.sizes(), axis, indices.count())));
}

Expr put(Expr x, int axis, Expr indices, Expr values, Combine combine)
{
    if (isOneHostIndex(indices) && combine <= Combine::Add)
        return update(x, axis, indices, values, combine);
    return scatter(x, axis, broadcast(alongAxis(indices, axis, x.rank()), values.sizes()), values, combine);
}

Combine combinationOf(const Call& call)
{
    const std::string_view reduction = choice(call, "reduction", {"none", "add", "mul", "max", "min"});
    const bool ofBools = call.input(0).dtype() == DType::Bool;
    if (reduction == "max" || (reduction == "add" && ofBools))
        return Combine::Max;
    if (reduction == "min" || (reduction == "mul" && ofBools))
        return Combine::Min;
    return reduction == "mul" ? Combine::Multiply : reduction == "add" ? Combine::Add : Combine::Replace;
}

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

} // namespace backstep::ops
