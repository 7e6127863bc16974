// The functions of Expr.h that view and move elements without changing them.

#include "core/base/Error.h"
#include "core/primitives/Trace.h"

namespace backstep::prim {
namespace {

Instruction viewOf(Primitive primitive, Expr x, Dims sizes)
{
    return {.primitive = primitive, .dtype = x.dtype(), .sizes = std::move(sizes), .operands = {x.id()}};
}

Layout rowMajorOf(Expr x)
{
    return Layout::rowMajor(x.dtype(), x.sizes());
}

void requireIndex(Expr index)
{
    if (!isInteger(index.dtype()))
        fail("an index must be an integer, but is {}", dtypeName(index.dtype()));
}

void requireSameButAlong(int axis, Expr first, Expr second)
{
    Dims sizes = second.sizes();
    if (first.rank() == second.rank())
        sizes[axis] = first.size(axis);
    if (sizes != first.sizes())
        fail("shapes {} and {} may differ only along axis {}", formatDims(first.sizes()), formatDims(second.sizes()),
             axis);
}

void requireSameDType(Expr first, Expr second)
{
    if (first.dtype() != second.dtype())
        fail("cannot put {} and {} in one tensor", dtypeName(first.dtype()), dtypeName(second.dtype()));
}

/// A literal where it is known now, so that the view is fixed; else a value of the host.
Expr startOperand(Expr start)
{
    requireIndex(start);
    if (start.count() != 1)
        fail("a slice starts at one index, but got {}", formatType(start.dtype(), start.sizes()));
    Trace& trace = start.trace();
    return instructionOf(start).isConstant ? integer(trace, read(start).toInts()[0]) : trace.toHost(start);
}

bool coversWholeAxis(Expr x, int axis, Expr start, std::int64_t length, std::int64_t step)
{
    const Tensor& first = instructionOf(start).value;
    return length == x.size(axis) && step == 1 && first.defined() && first.item() == 0;
}

} // namespace

Expr reshape(Expr x, DimsRef sizes)
{
    if (sizes.equals(x.sizes()))
        return x;
    if (elementCount(sizes) != x.count())
        fail("shape {} cannot be reshaped to {}", formatDims(x.sizes()), formatDims(sizes));
    return x.trace().add(viewOf(Primitive::Reshape, x, sizes.vec()));
}

Expr permute(Expr x, DimsRef order)
{
    if (order.equals(allAxes(x)))
        return x;
    Instruction instruction = viewOf(Primitive::Permute, x, rowMajorOf(x).permuted(order).sizes);
    instruction.axes = order.vec();
    return x.trace().add(std::move(instruction));
}

Expr swapAxes(Expr x, std::int64_t first, std::int64_t second)
{
    Dims order = allAxes(x);
    std::swap(order[normalizeAxis(first, x.rank())], order[normalizeAxis(second, x.rank())]);
    return permute(x, order);
}

Expr broadcast(Expr x, DimsRef sizes)
{
    if (sizes.equals(x.sizes()))
        return x;
    return x.trace().add(viewOf(Primitive::Broadcast, x, rowMajorOf(x).broadcastTo(sizes).sizes));
}

Expr unsqueeze(Expr x, std::int64_t axis)
{
    Dims sizes = x.sizes();
    sizes.insert(sizes.begin() + normalizeAxis(axis, x.rank() + 1), 1);
    return reshape(x, sizes);
}

Expr squeeze(Expr x, std::int64_t axis)
{
    if (x.size(axis) != 1)
        fail("axis {} of shape {} cannot be squeezed, as its size is not 1", axis, formatDims(x.sizes()));
    Dims sizes = x.sizes();
    sizes.erase(sizes.begin() + normalizeAxis(axis, x.rank()));
    return reshape(x, sizes);
}

Expr flip(Expr x, std::int64_t axis)
{
    return slice(x, axis, -1, x.size(axis), -1);
}

Expr slice(Expr x, std::int64_t axis, Expr start, std::int64_t length, std::int64_t step)
{
    const int along = normalizeAxis(axis, x.rank());
    if (length < 0 || step == 0)
        fail("a slice cannot have length {} and step {}", length, step);
    start = startOperand(start);
    if (coversWholeAxis(x, along, start, length, step))
        return x;
    Instruction instruction = viewOf(Primitive::Slice, x, x.sizes());
    instruction.sizes[along] = length;
    instruction.operands.push_back(start.id());
    instruction.axes = {along};
    instruction.step = length > 1 ? step : 1;
    return x.trace().add(std::move(instruction));
}

Expr slice(Expr x, std::int64_t axis, std::int64_t start, std::int64_t length, std::int64_t step)
{
    return slice(x, axis, integer(x.trace(), start), length, step);
}

Expr update(Expr base, std::int64_t axis, Expr start, Expr values, Combine combine, std::int64_t step)
{
    const int along = normalizeAxis(axis, base.rank());
    requireSameDType(base, values);
    requireSameButAlong(along, base, values);
    return base.trace().add({.primitive = Primitive::Update,
                             .dtype = base.dtype(),
                             .sizes = base.sizes(),
                             .operands = {base.id(), startOperand(start).id(), values.id()},
                             .axes = {along},
                             .step = values.size(along) > 1 ? step : 1,
                             .combine = combine});
}

Expr concat(ArrayRef<Expr> parts, std::int64_t axis)
{
    if (parts.empty())
        fail("there is nothing to join");
    const Expr first = parts.front();
    const int along = normalizeAxis(axis, first.rank());
    if (parts.size() == 1)
        return first;
    Instruction instruction{
        .primitive = Primitive::Concat, .dtype = first.dtype(), .sizes = first.sizes(), .axes = {along}};
    instruction.sizes[along] = 0;
    for (const Expr part : parts) {
        requireSameDType(first, part);
        requireSameButAlong(along, first, part);
        instruction.sizes[along] += part.size(along);
        instruction.operands.push_back(part.id());
    }
    return first.trace().add(std::move(instruction));
}

Expr gather(Expr x, std::int64_t axis, Expr index)
{
    const int along = normalizeAxis(axis, x.rank());
    requireIndex(index);
    requireSameButAlong(along, x, index);
    return x.trace().add({.primitive = Primitive::Gather,
                          .dtype = x.dtype(),
                          .sizes = index.sizes(),
                          .operands = {x.id(), index.id()},
                          .axes = {along}});
}

Expr scatter(Expr base, std::int64_t axis, Expr index, Expr values, Combine combine)
{
    const int along = normalizeAxis(axis, base.rank());
    requireIndex(index);
    requireSameDType(base, values);
    requireSameButAlong(along, base, index);
    if (isComplex(base.dtype()) && combine > Combine::Add)
        fail("complex numbers can only replace those that they are scattered to, or be added to them");
    if (values.sizes() != index.sizes())
        fail("values of shape {} do not match indices of shape {}", formatDims(values.sizes()),
             formatDims(index.sizes()));
    return base.trace().add({.primitive = Primitive::Scatter,
                             .dtype = base.dtype(),
                             .sizes = base.sizes(),
                             .operands = {base.id(), index.id(), values.id()},
                             .axes = {along},
                             .combine = combine});
}

Expr detach(Expr x)
{
    return x.trace().add(viewOf(Primitive::Detach, x, x.sizes()));
}

Expr withGradient(Expr result, ArrayRef<Expr> operands, GradientRule rule)
{
    Instruction instruction = viewOf(Primitive::Custom, result, result.sizes());
    for (const Expr operand : operands)
        instruction.operands.push_back(operand.id());
    instruction.rule = std::move(rule);
    return result.trace().add(std::move(instruction));
}

} // namespace backstep::prim
