#include "core/primitives/Trace.h"

namespace backstep {

bool fitsOnHost(DType dtype, std::int64_t count)
{
    constexpr std::int64_t longestIndexList = 64;
    return count <= (isFloat(dtype) ? 1 : longestIndexList);
}

bool isHostValue(const Tensor& tensor)
{
    return tensor.isOnHost() && fitsOnHost(tensor.dtype(), tensor.buffer()->count());
}

} // namespace backstep

namespace backstep::prim {

ArrayRef<int> Instruction::dataOperands() const
{
    return ArrayRef<int>(operands).slice(0, primitive == Primitive::Custom ? 1 : operands.size());
}

Expr Trace::append(Instruction instruction)
{
    m_instructions.push_back(std::move(instruction));
    return {*this, size() - 1};
}

Expr Trace::addArgument(Tensor sample, bool isStable)
{
    const Expr input = append({.primitive = Primitive::Input,
                               .dtype = sample.dtype(),
                               .sizes = sample.sizes().vec(),
                               .argument = countOf(m_arguments),
                               .onHost = isHostValue(sample)});
    m_arguments.push_back({std::move(sample), isStable});
    return input;
}

Expr Trace::add(Instruction instruction)
{
    const auto isSmall = [](const Instruction& other) { return fitsOnHost(other.dtype, elementCount(other.sizes)); };
    instruction.onHost = isSmall(instruction);
    instruction.isConstant = true;
    for (const int id : instruction.dataOperands()) {
        const Instruction& operand = m_instructions[id];
        instruction.onHost = instruction.onHost && operand.onHost && isSmall(operand);
        instruction.isConstant = instruction.isConstant && operand.isConstant;
    }
    if (isView(instruction.primitive))
        instruction.onHost = m_instructions[instruction.operands.front()].onHost;
    return append(std::move(instruction));
}

void Trace::substitute(Expr computed, Expr argument)
{
    assert(instructionOf(argument).primitive == Primitive::Input && !instructionOf(computed).onHost);
    Instruction& instruction = m_instructions[computed.id()];
    instruction.primitive = Primitive::Detach;
    instruction.operands = {argument.id()};
}

void Trace::abandonNode()
{
    while (size() > m_nodeStart) {
        if (m_instructions.back().primitive == Primitive::Input)
            m_arguments.pop_back();
        m_instructions.pop_back();
    }
    std::erase_if(m_expectations, [&](const Expectation& expected) { return expected.position > m_nodeStart; });
}

Expr Trace::toHost(Expr x)
{
    Instruction copy = instructionOf(x);
    if (copy.onHost)
        return x;
    if (copy.primitive == Primitive::Input) {
        copy.primitive = Primitive::Fetch;
        copy.operands = {x.id()};
    } else if (x.id() < m_nodeStart && !copy.isConstant) {
        throw NeedsEarlierResult();
    } else {
        copy.operands = copy.dataOperands().vec();
        for (int& operand : copy.operands)
            operand = toHost({*this, operand}).id();
    }
    copy.onHost = true;
    return append(std::move(copy));
}

Tensor Trace::read(Expr x)
{
    if (instructionOf(x).primitive == Primitive::Constant)
        return instructionOf(x).value;
    const Expr onHost = toHost(x);
    Tensor value = m_evaluator(*this, onHost.id()).contiguous();
    if (!instructionOf(onHost).isConstant) {
        // A marker of its own ties the expectation to this node, should the node be abandoned.
        const int marker = detach(onHost).id();
        m_expectations.push_back({marker, value, size()});
    }
    return value;
}

} // namespace backstep::prim
