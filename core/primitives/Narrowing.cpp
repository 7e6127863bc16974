// How narrow dtypes are brought back into their range.

#include "core/primitives/Trace.h"

#include <set>

namespace backstep::prim {
namespace {

bool isRepresentable(const Tensor& literal)
{
    // Only the scalars that operators bring are left as they were written.
    return literal.count() != 1 ||
           sameBits(literal, literal.converted(heldAs(literal.dtype())).converted(literal.dtype()));
}

/// Whether `root` only moves or chooses elements that are in range.
bool isInRange(const Trace& trace, int root, int from)
{
    std::set<int> seen;
    for (std::vector<int> unvisited{root}; !unvisited.empty();) {
        const int id = unvisited.back();
        unvisited.pop_back();
        const Instruction& instruction = trace[id];
        if (id < from || !seen.insert(id).second)
            continue;
        switch (instruction.primitive) {
        case Primitive::Input:
        case Primitive::RoundFloat16:
        case Primitive::RoundBFloat16: continue;
        case Primitive::Constant:
            if (!isRepresentable(instruction.value))
                return false;
            break;
        case Primitive::Update:
        case Primitive::Scatter:
            if (instruction.combine != Combine::Replace)
                return false;
            unvisited.insert(unvisited.end(), {instruction.operands.front(), instruction.operands.back()});
            break;
        case Primitive::Concat: std::ranges::copy(instruction.operands, std::back_inserter(unvisited)); break;
        default:
            if (!isView(instruction.primitive) && instruction.primitive != Primitive::Gather)
                return false;
            unvisited.push_back(instruction.operands.front());
        }
    }
    return true;
}

Expr wrappedInteger(Expr x)
{
    const double lowest = traitsOf(x.dtype()).lowest;
    const Expr mask = scalarLike(x, traitsOf(x.dtype()).largest - lowest);
    return lowest == 0 ? bitAnd(x, mask) : bitAnd(x - lowest, mask) + lowest;
}

/// Rounds the slices that were added to, so that the gradient of `xs[t]` still costs its slice alone.
Expr narrowedSlices(Expr x, int from)
{
    Instruction copy = instructionOf(x);
    const Expr base(x.trace(), copy.operands.front());
    if (copy.primitive == Primitive::Reshape || copy.primitive == Primitive::Permute) {
        copy.operands.front() = narrowed(base, from).id();
        return x.trace().add(std::move(copy));
    }
    const Expr whole = narrowed(base, from);
    const Expr start(x.trace(), copy.operands[1]);
    const Expr values(x.trace(), copy.operands[2]);
    const Expr sums = slice(whole, copy.axis(), start, values.size(copy.axis()), copy.step) + values;
    return update(whole, copy.axis(), start, narrowed(sums), Combine::Replace, copy.step);
}

bool addsToSlice(const Trace& trace, int id, int from)
{
    while (id >= from && (trace[id].primitive == Primitive::Reshape || trace[id].primitive == Primitive::Permute))
        id = trace[id].operands.front();
    return id >= from && trace[id].primitive == Primitive::Update && trace[id].combine == Combine::Add;
}

} // namespace

Expr narrowed(Expr x, int from)
{
    if (!x.defined() || !isNarrow(x.dtype()) || x.dtype() == DType::UInt64 || isInRange(x.trace(), x.id(), from))
        return x;
    if (addsToSlice(x.trace(), x.id(), from))
        return narrowedSlices(x, from);
    if (isInteger(x.dtype()))
        return wrappedInteger(x);
    return elementwise(x.dtype() == DType::Float16 ? Primitive::RoundFloat16 : Primitive::RoundBFloat16, {x});
}

} // namespace backstep::prim
