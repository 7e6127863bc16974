#include "core/jit/loop/Recurrence.h"

#include "core/jit/Simplify.h"

namespace backstep {
namespace {

using prim::Expr;

/// The positions that a slice of `whole` covers, spread over the sizes of that slice.
Expr positionsOfSlice(Expr whole, const prim::Instruction& slicing, Expr start, const Dims& sizes)
{
    const int axis = slicing.axis();
    Dims line(sizes.size(), 1);
    Expr positions = reshape(cast(start, DType::Int64), line);
    line[axis] = sizes[axis];
    if (sizes[axis] != 1) {
        const Expr size = prim::integer(whole.trace(), whole.size(axis));
        const Expr steps = prim::iota(whole.trace(), line) * prim::integer(whole.trace(), slicing.step);
        positions = select(positions < 0, positions + size, positions) + steps;
        // A gather would count these from the end, where a slice is out of range.
        positions = select(positions < 0, size, positions);
    }
    return broadcast(positions, sizes);
}

Expr translated(prim::Trace& trace, const prim::Instruction& instruction, const std::vector<Expr>& x)
{
    trace.setOrigin(instruction.origin);
    switch (instruction.primitive) {
    case Primitive::Constant: return prim::constant(trace, instruction.value);
    case Primitive::Custom:
    case Primitive::Detach:
    case Primitive::Fetch: return x[0];
    case Primitive::Slice:
        if (instructionOf(x[1]).primitive != Primitive::Constant)
            return gather(x[0], instruction.axis(), positionsOfSlice(x[0], instruction, x[1], instruction.sizes));
        break;
    case Primitive::Update:
        if (instructionOf(x[1]).primitive != Primitive::Constant)
            return scatter(x[0], instruction.axis(), positionsOfSlice(x[0], instruction, x[1], x[2].sizes()), x[2],
                           instruction.combine);
        break;
    default: break;
    }
    return repeated(trace, instruction, x);
}

std::vector<int> concatenated(std::initializer_list<ArrayRef<int>> lists)
{
    std::vector<int> all;
    for (const ArrayRef<int> list : lists)
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

} // namespace

Expr addPlaceholder(prim::Trace& trace, DType dtype, const Dims& sizes)
{
    return trace.addArgument(Tensor(Layout::rowMajor(dtype, sizes), nullptr));
}

Expr repeated(prim::Trace& trace, prim::Instruction instruction, ArrayRef<Expr> operands)
{
    if (instruction.primitive == Primitive::Constant)
        return prim::constant(trace, instruction.value);
    instruction.operands.clear();
    for (const Expr operand : operands)
        instruction.operands.push_back(operand.id());
    return trace.add(std::move(instruction));
}

Trip::Trip(const prim::Trace& source, const Recurrence& roles, prim::Trace::Evaluator evaluator)
    : trace(std::move(evaluator)), recurrence(roles)
{
    std::vector<Expr> copies(source.size());
    for (std::vector<int>* given : {&recurrence.carried, &recurrence.perTrip, &recurrence.fixed}) {
        for (int& id : *given) {
            copies[id] = addPlaceholder(trace, source[id].dtype, source[id].sizes);
            id = copies[id].id();
        }
    }

    std::vector<int> wanted = concatenated({roles.next, roles.stacked, roles.summed});
    if (roles.condition >= 0)
        wanted.push_back(roles.condition);
    const std::vector<bool> isNeeded =
        sourcesOf(source, wanted, concatenated({roles.carried, roles.perTrip, roles.fixed}));
    for (int id = 0; id < source.size(); ++id) {
        if (!isNeeded[id] || copies[id].defined())
            continue;
        if (source[id].primitive == Primitive::Input)
            throw std::logic_error("a trip reads something that it is not given");
        std::vector<Expr> operands;
        for (const int operand : source[id].dataOperands())
            operands.push_back(copies[operand]);
        copies[id] = translated(trace, source[id], operands);
    }

    for (int& id : wanted)
        id = copies[id].id();
    wanted = simplify(trace, wanted);
    auto result = wanted.begin();
    for (std::vector<int>* list : {&recurrence.next, &recurrence.stacked, &recurrence.summed}) {
        for (int& id : *list)
            id = *result++;
    }
    if (roles.condition >= 0)
        recurrence.condition = *result;
}

} // namespace backstep
