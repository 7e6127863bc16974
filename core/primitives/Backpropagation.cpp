#include "core/primitives/Backpropagation.h"

#include "core/primitives/Complex.h"
#include "core/primitives/GradientTable.h"

namespace backstep::prim {
namespace {

/// A complex gradient is multiplied by the conjugate of the derivative, which a rule leaves to us.
std::vector<Expr> applyRule(const GradientRule& rule, Expr gradient, Expr result)
{
    std::vector<Expr> gradients = rule(conjugate(gradient), result);
    for (Expr& each : gradients)
        each = each.defined() && isComplex(result.dtype()) ? conjugate(each) : each;
    return gradients;
}

} // namespace

Backpropagation::Backpropagation(Trace& trace, int first, int inPlaceFrom)
    : m_trace(trace), m_first(first), m_end(trace.size()), m_inPlaceFrom(inPlaceFrom)
{
}

void Backpropagation::want(Expr operand, Expr pending)
{
    m_gradients[operand.id()] = pending;
}

Expr Backpropagation::gradientOf(Expr operand, bool staysWide) const
{
    const Expr gradient = m_gradients.at(operand.id());
    return staysWide ? gradient : narrowed(gradient, m_first);
}

void Backpropagation::markActive()
{
    for (int id = m_first; id < m_end; ++id) {
        const Instruction& instruction = m_trace[id];
        if (!isFloat(instruction.dtype) || instruction.primitive == Primitive::Detach ||
            instruction.primitive == Primitive::Fetch)
            continue;
        const auto sources = ArrayRef<int>(instruction.operands).slice(instruction.primitive == Primitive::Custom);
        if (std::ranges::any_of(sources, [&](int operand) { return isActive(operand); }))
            m_gradients.try_emplace(id);
    }
}

void Backpropagation::run(ArrayRef<Expr> results, ArrayRef<Expr> gradients)
{
    markActive();
    for (int position = 0; position < countOf(gradients); ++position) {
        if (gradients[position].defined() && isActive(results[position].id()))
            accumulate(results[position].id(), gradients[position]);
    }
    for (int id = m_end - 1; id >= m_first; --id) {
        if (isActive(id) && m_gradients[id].defined())
            propagate(id, m_gradients[id]);
    }
}

void Backpropagation::propagate(int id, Expr gradient)
{
    const Instruction& instruction = m_trace[id];
    const Expr result(m_trace, id);
    m_trace.setOrigin(instruction.origin);
    if (instruction.primitive == Primitive::Concat) {
        propagateToParts(instruction, gradient);
        return;
    }
    if (instruction.primitive == Primitive::RoundFloat16 || instruction.primitive == Primitive::RoundBFloat16)
        m_rounded[instruction.operands.front()] = result;
    const Expr rounded = m_rounded.contains(id) ? m_rounded.at(id) : result;
    const bool isCustom = instruction.primitive == Primitive::Custom;
    const std::vector<Expr> given = isCustom ? applyRule(instruction.rule, gradient, rounded) : std::vector<Expr>();
    // Last operand first, so that a write's values read the gradient before its base overwrites it.
    for (int position = countOf(instruction.operands) - 1; position >= (isCustom ? 1 : 0); --position) {
        const int operand = instruction.operands[position];
        if (!isActive(operand))
            continue;
        if (!isCustom)
            accumulate(operand, operandGradient(result, position, gradient, rounded));
        else if (const Expr custom = given.at(position - 1); custom.defined())
            accumulate(operand, sumTo(custom, m_trace[operand].sizes));
    }
}

void Backpropagation::propagateToParts(const Instruction& concat, Expr gradient)
{
    std::int64_t start = concat.sizes[concat.axis()];
    for (int position = countOf(concat.operands) - 1; position >= 0; --position) {
        const int part = concat.operands[position];
        const std::int64_t length = m_trace[part].sizes[concat.axis()];
        start -= length;
        if (isActive(part))
            accumulate(part, slice(gradient, concat.axis(), start, length));
    }
}

void Backpropagation::accumulate(int id, Expr contribution)
{
    Expr& pending = m_gradients[id];
    if (!pending.defined())
        pending = contribution;
    else
        pending = addsToZeros(contribution) ? addedInPlace(contribution, pending) : pending + contribution;
}

bool Backpropagation::addsToZeros(Expr contribution) const
{
    const Instruction& instruction = instructionOf(contribution);
    if (contribution.id() < m_inPlaceFrom)
        return false;
    switch (instruction.primitive) {
    case Primitive::Reshape:
    case Primitive::Permute: return addsToZeros({m_trace, instruction.operands.front()});
    case Primitive::Update:
    case Primitive::Scatter: {
        const int base = instruction.operands.front();
        return instruction.combine == Combine::Add && base >= m_inPlaceFrom &&
               (isFilledWithZero(m_trace, base) || addsToZeros({m_trace, base}));
    }
    default: return false;
    }
}

/// Records `contribution` again, with `pending` in place of the zeros that it starts from.
Expr Backpropagation::addedInPlace(Expr contribution, Expr pending) const
{
    if (isFilledWithZero(m_trace, contribution.id()))
        return pending;
    Instruction copy = instructionOf(contribution);
    const Expr base(m_trace, copy.operands.front());
    if (copy.primitive == Primitive::Reshape)
        pending = reshape(pending, base.sizes());
    else if (copy.primitive == Primitive::Permute)
        pending = permute(pending, inverseOrder(copy.axes));
    copy.operands.front() = addedInPlace(base, pending).id();
    return m_trace.add(std::move(copy));
}

} // namespace backstep::prim
