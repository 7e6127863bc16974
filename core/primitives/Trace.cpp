#include "core/primitives/Trace.h"

namespace backstep {

bool fitsOnHost(DType dtype, std::int64_t count)
{
    constexpr std::int64_t longestIndexList = 64;
    return !isComplex(dtype) && count <= (isFloat(dtype) ? 1 : longestIndexList);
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
    if (instruction.origin < 0)
        instruction.origin = m_origin;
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
    m_checks.resize(m_firstCheckOfNode);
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

std::vector<bool> sourcesOf(const Trace& trace, ArrayRef<int> roots, ArrayRef<int> leaves)
{
    std::vector<bool> isLeaf(trace.size());
    std::vector<bool> marked(trace.size());
    for (const int leaf : leaves)
        isLeaf[leaf] = true;
    for (const int root : roots)
        marked[root] = true;
    for (int id = trace.size() - 1; id >= 0; --id) {
        if (!marked[id] || isLeaf[id])
            continue;
        for (const int operand : trace[id].dataOperands())
            marked[operand] = true;
    }
    return marked;
}

std::vector<bool> dependantsOf(const Trace& trace, ArrayRef<int> origins)
{
    std::vector<bool> marked(trace.size());
    for (const int origin : origins)
        marked[origin] = true;
    for (int id = 0; id < trace.size(); ++id) {
        if (std::ranges::any_of(trace[id].dataOperands(), [&](int operand) { return marked[operand]; }))
            marked[id] = true;
    }
    return marked;
}

const Tensor* uniformLiteral(const Trace& trace, int id)
{
    while (isView(trace[id].primitive) && trace[id].primitive != Primitive::Slice)
        id = trace[id].operands.front();
    const Instruction& base = trace[id];
    return base.primitive == Primitive::Constant && base.value.count() == 1 ? &base.value : nullptr;
}

bool isFilledWithZero(const Trace& trace, int id)
{
    const Instruction& instruction = trace[id];
    if (instruction.primitive == Primitive::Broadcast)
        return isFilledWithZero(trace, instruction.operands.front());
    return instruction.primitive == Primitive::Constant && instruction.sizes.empty() &&
           instruction.value.magnitudesIfComplex().item() == 0;
}

} // namespace backstep::prim
