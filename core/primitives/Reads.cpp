#include "core/primitives/Reads.h"

#include "core/primitives/GradientTable.h"

namespace backstep::prim {
namespace {

Expr operandOf(Expr result, int position)
{
    return {result.trace(), instructionOf(result).operands[position]};
}

/// A mask that marks nothing, of the kind of `like`.
Expr blank(Expr like, DimsRef sizes)
{
    return full(like.trace(), like.dtype(), sizes, 0);
}

Expr greatestAlong(Expr mask, DimsRef axes)
{
    return reduce(Primitive::ReduceMax, mask, axes);
}

/// Each element becomes the greatest up to it. The reach doubles at each step.
Expr runningGreatest(Expr mask, int axis)
{
    const std::int64_t length = mask.size(axis);
    for (std::int64_t reach = 1; reach < length; reach *= 2) {
        const Expr later = slice(mask, axis, reach, length - reach) | slice(mask, axis, 0, length - reach);
        mask = concat({slice(mask, axis, 0, reach), later}, axis);
    }
    return mask;
}

/// Undoes a broadcast from `sizes`.
Expr greatestOfCopies(Expr mask, DimsRef sizes)
{
    const int lead = mask.rank() - countOf(sizes);
    Dims axes;
    for (int axis = 0; axis < mask.rank(); ++axis) {
        if (axis < lead || sizes[axis - lead] == 1)
            axes.push_back(axis);
    }
    return reshape(greatestAlong(mask, axes), sizes);
}

/// Gives the greatest of each entry of a batch of `batchRank` axes to all elements of that entry in a tensor of
/// `sizes`.
Expr spreadOverEntries(Expr mask, int batchRank, DimsRef sizes)
{
    Dims entries = sizes.slice(0, batchRank).vec();
    entries.resize(sizes.size(), 1);
    return broadcast(reshape(greatestAlong(mask, DimsRef(allAxes(mask)).slice(batchRank)), entries), sizes);
}

Expr readByWrite(Expr result, int position, Expr marked)
{
    const Instruction& write = instructionOf(result);
    const bool scatters = write.primitive == Primitive::Scatter;
    const Expr where = operandOf(result, 1);
    const Dims& written = operandOf(result, 2).sizes();
    if (position == 0 && write.combine != Combine::Replace)
        return marked;
    if (position == 0)
        return scatters ? scatter(marked, write.axis(), where, blank(marked, written))
                        : update(marked, write.axis(), where, blank(marked, written), Combine::Replace, write.step);
    if (scatters)
        return gather(marked, write.axis(), where);
    const Expr part = slice(marked, write.axis(), where, written[write.axis()], write.step);
    return position == 1 ? reshape(any(part), where.sizes()) : part;
}

Expr readByConcat(Expr result, int position, Expr marked)
{
    const int axis = instructionOf(result).axis();
    std::int64_t start = 0;
    for (int earlier = 0; earlier < position; ++earlier)
        start += operandOf(result, earlier).size(axis);
    return slice(marked, axis, start, operandOf(result, position).size(axis));
}

/// `base`, with `values` added to the marks of the part that `write` writes.
Expr markedAlso(const Instruction& write, Expr base, Expr values)
{
    const Expr where(base.trace(), write.operands[1]);
    if (write.primitive == Primitive::Scatter)
        return scatter(base, write.axis(), where, values, Combine::Max);
    const Expr old = slice(base, write.axis(), where, values.size(write.axis()), write.step);
    return update(base, write.axis(), where, old | values, Combine::Replace, write.step);
}

/// The mask of a slice's start, for all the elements that it places.
Expr spreadFromStart(Expr start, DimsRef sizes)
{
    return start.defined() ? broadcast(reshape(start, {}), sizes) : start;
}

Expr readersOfWrite(Expr result, ArrayRef<Expr> masks, Expr sample)
{
    const Instruction& write = instructionOf(result);
    const bool scatters = write.primitive == Primitive::Scatter;
    const Dims& written = operandOf(result, 2).sizes();
    const Expr base = masks[0].defined() ? masks[0] : blank(sample, write.sizes);
    Expr values = either(masks[2], scatters ? masks[1] : spreadFromStart(masks[1], written));
    if (write.combine != Combine::Replace)
        return values.defined() ? markedAlso(write, base, values) : base;
    values = values.defined() ? values : blank(sample, written);
    return scatters ? scatter(base, write.axis(), operandOf(result, 1), values)
                    : update(base, write.axis(), operandOf(result, 1), values, Combine::Replace, write.step);
}

Expr readersThroughOperand(Expr result, int position, Expr mask)
{
    const Instruction& instruction = instructionOf(result);
    if (isReduction(instruction.primitive))
        return greatestAlong(mask, instruction.axes);
    switch (instruction.primitive) {
    case Primitive::Select:
        if (position == 0)
            return mask;
        return position == 1 ? select(operandOf(result, 0), mask, 0.0) : select(operandOf(result, 0), 0.0, mask);
    case Primitive::CumulativeSum: return runningGreatest(mask, instruction.axis());
    case Primitive::MatMul: return broadcast(greatestAlong(mask, {position == 0 ? -1 : -2}), result.sizes());
    case Primitive::Library: return spreadOverEntries(mask, result.rank() - 1, result.sizes());
    case Primitive::Gather: return position == 0 ? gather(mask, instruction.axis(), operandOf(result, 1)) : mask;
    case Primitive::Slice:
        if (position == 1)
            return spreadFromStart(mask, result.sizes());
        return slice(mask, instruction.axis(), operandOf(result, 1), result.size(instruction.axis()), instruction.step);
    case Primitive::Reshape: return reshape(mask, result.sizes());
    case Primitive::Permute: return permute(mask, instruction.axes);
    case Primitive::Broadcast: return broadcast(mask, result.sizes());
    default: return mask;
    }
}

bool isRearrangement(Primitive primitive)
{
    return primitive == Primitive::Reshape || primitive == Primitive::Permute;
}

const Instruction& behindRearrangements(Expr mask)
{
    while (isRearrangement(instructionOf(mask).primitive))
        mask = operandOf(mask, 0);
    return instructionOf(mask);
}

/// Records `more` again, with `mask` in place of the blank one that it writes into.
Expr writtenInto(Expr mask, Expr more)
{
    const Instruction& last = instructionOf(more);
    const Expr before = operandOf(more, 0);
    if (last.primitive == Primitive::Reshape)
        return reshape(writtenInto(reshape(mask, before.sizes()), before), last.sizes);
    if (last.primitive == Primitive::Permute)
        return permute(writtenInto(permute(mask, inverseOrder(last.axes)), before), last.axes);
    return markedAlso(last, mask, operandOf(more, 2));
}

} // namespace

Expr elementsRead(Expr result, int position, Expr marked)
{
    const Instruction& instruction = instructionOf(result);
    const Dims& sizes = operandOf(result, position).sizes();
    if (isReduction(instruction.primitive))
        return broadcast(marked, sizes);
    switch (instruction.primitive) {
    case Primitive::Select:
        if (position == 0)
            return marked;
        return marked & (position == 1 ? operandOf(result, 0) : !operandOf(result, 0));
    case Primitive::CumulativeSum:
        return flip(runningGreatest(flip(marked, instruction.axis()), instruction.axis()), instruction.axis());
    case Primitive::MatMul: return broadcast(greatestAlong(marked, {position == 0 ? -1 : -2}), sizes);
    case Primitive::Library: return spreadOverEntries(marked, result.rank() - 1, sizes);
    case Primitive::Gather:
        if (position == 1)
            return marked;
        return scatter(blank(marked, sizes), instruction.axis(), operandOf(result, 1), marked, Combine::Max);
    case Primitive::Slice:
        if (position == 1)
            return reshape(any(marked), sizes);
        return update(blank(marked, sizes), instruction.axis(), operandOf(result, 1), marked, Combine::Replace,
                      instruction.step);
    case Primitive::Scatter:
    case Primitive::Update: return readByWrite(result, position, marked);
    case Primitive::Concat: return readByConcat(result, position, marked);
    case Primitive::Reshape: return reshape(marked, sizes);
    case Primitive::Permute: return permute(marked, inverseOrder(instruction.axes));
    case Primitive::Broadcast: return greatestOfCopies(marked, sizes);
    default: return marked;
    }
}

Expr readersOf(Expr result, ArrayRef<Expr> masks)
{
    const auto sample = std::ranges::find_if(masks, &Expr::defined);
    if (sample == masks.end())
        return {};
    const Instruction& instruction = instructionOf(result);
    if (instruction.primitive == Primitive::Scatter || instruction.primitive == Primitive::Update)
        return readersOfWrite(result, masks, *sample);
    if (instruction.primitive == Primitive::Concat) {
        std::vector<Expr> parts = masks.vec();
        for (int position = 0; position < countOf(parts); ++position) {
            if (!parts[position].defined())
                parts[position] = blank(*sample, operandOf(result, position).sizes());
        }
        return concat(parts, instruction.axis());
    }
    Expr readers;
    for (int position = 0; position < countOf(masks); ++position) {
        if (masks[position].defined())
            readers = either(readers, readersThroughOperand(result, position, masks[position]));
    }
    return readers;
}

bool movesElements(const Instruction& instruction)
{
    switch (instruction.primitive) {
    case Primitive::Select:
    case Primitive::Gather:
    case Primitive::Concat:
    case Primitive::Fetch: return true;
    case Primitive::Scatter:
    case Primitive::Update: return instruction.combine == Combine::Replace;
    default: return isView(instruction.primitive);
    }
}

Expr either(Expr mask, Expr more)
{
    if (!mask.defined() || !more.defined())
        return mask.defined() ? mask : more;
    if (mask.id() == more.id())
        return mask;
    if (isWrittenInPart(more) && isFilledWithZero(more.trace(), behindRearrangements(more).operands.front()))
        return writtenInto(mask, more);
    return mask | more;
}

bool isWrittenInPart(Expr mask)
{
    const Primitive primitive = behindRearrangements(mask).primitive;
    return primitive == Primitive::Update || primitive == Primitive::Scatter;
}

Expr any(Expr mask)
{
    return reshape(greatestAlong(mask, allAxes(mask)), {});
}

} // namespace backstep::prim
