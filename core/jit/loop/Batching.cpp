#include "core/jit/loop/Batching.h"

#include "core/jit/loop/Recurrence.h"

namespace backstep::batching {
namespace {

using prim::Expr;

/// Lays the trips end to end along an axis of one trip's tensor.
Expr mergedInto(Expr x, int axis)
{
    Dims order = allAxes(x);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
    Dims sizes = DimsRef(x.sizes()).slice(1).vec();
    sizes[axis] *= x.size(0);
    return reshape(permute(x, order), sizes);
}

Expr timesWeight(Expr rows, Expr weight)
{
    return reshape(matmul(mergedInto(rows, 0), weight), {rows.size(0), rows.size(1), weight.size(1)});
}

} // namespace

Dims withTrips(std::int64_t trips, DimsRef sizes)
{
    Dims all = sizes.vec();
    all.insert(all.begin(), trips);
    return all;
}

Expr onEveryTrip(const prim::Trace& trip, int id, std::vector<Expr> operands, std::int64_t trips)
{
    prim::Instruction instruction = trip[id];
    const Primitive primitive = instruction.primitive;
    prim::Trace& trace = operands.front().trace();
    trace.setOrigin(instruction.origin);
    if (primitive == Primitive::MatMul && operands[0].rank() == 3 && operands[1].rank() == 2)
        return timesWeight(operands[0], operands[1]);
    if (primitive == Primitive::MatMul && operands[0].rank() == 2 && operands[1].rank() == 3)
        return swapAxes(timesWeight(swapAxes(operands[1], 1, 2), swapAxes(operands[0], 0, 1)), 1, 2);

    for (int position = 0; position < countOf(operands); ++position) {
        const bool isStart = position == 1 && (primitive == Primitive::Slice || primitive == Primitive::Update);
        if (!isStart)
            operands[position] =
                broadcast(operands[position], withTrips(trips, trip[instruction.operands[position]].sizes));
    }
    instruction.sizes = withTrips(trips, instruction.sizes);
    for (std::int64_t& axis : instruction.axes)
        ++axis;
    if (primitive == Primitive::Permute)
        instruction.axes.insert(instruction.axes.begin(), 0);
    while (primitive == Primitive::Broadcast && operands[0].rank() < countOf(instruction.sizes))
        operands[0] = unsqueeze(operands[0], 1);
    return repeated(trace, std::move(instruction), operands);
}

Expr sumOfProducts(Expr left, Expr right)
{
    const int rank = left.rank() - 1;
    return matmul(mergedInto(left, rank - 1), mergedInto(right, rank - 2));
}

Expr scatterAll(Expr base, int axis, Expr index, Expr values, Combine combine)
{
    return scatter(base, axis, mergedInto(index, axis), mergedInto(values, axis), combine);
}

} // namespace backstep::batching
