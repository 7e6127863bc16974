#include "core/jit/loop/Finisher.h"

#include "core/jit/loop/Batching.h"
#include "core/primitives/GradientTable.h"

namespace backstep {

Stages::Finisher::Finisher(const Stages& stages, prim::Trace& trace, std::int64_t trips)
    : m_stages(stages), m_trip(stages.m_trip), m_trace(trace), m_trips(trips)
{
}

prim::Expr Stages::Finisher::value(int id)
{
    const prim::Instruction& instruction = m_trip[id];
    if (uniformLiteral(m_trip, id))
        return m_stages.literal(m_trace, id);
    const Stage stage = m_stages.m_stages[id];
    const bool isMadeHere = stage == Stage::After || (stage == Stage::Core && isView(instruction.primitive));
    prim::Expr& known = (isMadeHere ? m_computed : received)[id];
    if (known.defined())
        return known;
    if (stage >= Stage::Core && !isView(instruction.primitive))
        bytesPerTrip += instruction.bytes();
    if (!isMadeHere) {
        const Dims& sizes = instruction.sizes;
        return known = addPlaceholder(m_trace, instruction.dtype,
                                      stage == Stage::Fixed ? sizes : batching::withTrips(m_trips, sizes));
    }
    Exprs operands;
    for (const int operand : instruction.operands)
        operands.push_back(value(operand));
    return known = batching::onEveryTrip(m_trip, id, std::move(operands), m_trips);
}

prim::Expr Stages::Finisher::stacked(int id)
{
    return broadcast(value(id), batching::withTrips(m_trips, m_trip[id].sizes));
}

prim::Expr Stages::Finisher::addedTo(prim::Expr base, int id)
{
    if (isFilledWithZero(m_trip, id))
        return base.defined() ? base : value(id);
    // Going again through all that lies behind a shared term could take exponential time.
    if (!m_isAdded.insert(id).second) {
        prim::Expr& term = m_terms[id];
        term = term.defined() ? term : expandedSum({}, id);
        return base.defined() ? base + term : term;
    }
    return expandedSum(base, id);
}

prim::Expr Stages::Finisher::expandedSum(prim::Expr base, int id)
{
    const prim::Instruction& instruction = m_trip[id];
    if (m_stages.m_stages[id] == Stage::After) {
        const int first = instruction.operands.front();
        switch (instruction.primitive) {
        case Primitive::Add: return addedTo(addedTo(base, first), instruction.operands[1]);
        case Primitive::Reshape:
            return reshape(addedTo(base.defined() ? reshape(base, m_trip[first].sizes) : base, first),
                           instruction.sizes);
        case Primitive::Permute:
            return permute(addedTo(base.defined() ? permute(base, prim::inverseOrder(instruction.axes)) : base, first),
                           instruction.axes);
        case Primitive::Scatter:
        case Primitive::Update:
            if (instruction.combine == Combine::Add)
                return addedWrite(addedTo(base, first), instruction);
            break;
        default: break;
        }
    }
    return base.defined() ? base + total(id) : total(id);
}

/// Adds what every trip writes to `base`, at the cost of the written parts and not of the whole.
prim::Expr Stages::Finisher::addedWrite(prim::Expr base, const prim::Instruction& write)
{
    const int where = write.operands[1];
    const int values = write.operands[2];
    if (m_stages.isFixed(where))
        return repeated(m_trace, write, {base, value(where), addedTo({}, values)});
    const prim::Expr index = stacked(where);
    const prim::Expr rows = stacked(values);
    m_trace.setOrigin(write.origin);
    return batching::scatterAll(base, write.axis(), index, rows, Combine::Add);
}

/// Whether it is linear in its one operand that changes, so that it can be applied once, to the sum over the trips.
bool Stages::Finisher::isLinear(const prim::Instruction& instruction) const
{
    using enum Primitive;
    const auto changes = [&](int operand) { return !m_stages.isFixed(operand); };
    if (std::ranges::count_if(instruction.operands, changes) != 1)
        return false;
    switch (instruction.primitive) {
    case Neg:
    case RealPart:
    case ImaginaryPart:
    case Conjugate:
    case Mul:
    case MatMul:
    case ReduceSum:
    case Broadcast:
    case Slice: return true;
    case Div: return changes(instruction.operands.front());
    case Select:
        return !changes(instruction.operands[0]) &&
               (isFilledWithZero(m_trip, instruction.operands[1]) || isFilledWithZero(m_trip, instruction.operands[2]));
    case Cast: return isFloat(m_trip[instruction.operands.front()].dtype);
    default: return false;
    }
}

prim::Expr Stages::Finisher::total(int id)
{
    const prim::Instruction& instruction = m_trip[id];
    const Stage stage = m_stages.m_stages[id];
    if (stage == Stage::Fixed)
        return value(id) * static_cast<double>(m_trips);
    if (stage == Stage::Core) {
        prim::Expr& known = sums[id];
        return known = known.defined() ? known : addPlaceholder(m_trace, instruction.dtype, instruction.sizes);
    }
    if (stage == Stage::After && isLinear(instruction)) {
        Exprs operands;
        for (const int operand : instruction.operands)
            operands.push_back(m_stages.isFixed(operand) ? value(operand) : addedTo({}, operand));
        return repeated(m_trace, instruction, operands);
    }
    if (stage == Stage::After && instruction.primitive == Primitive::MatMul) {
        const prim::Expr left = stacked(instruction.operands[0]);
        const prim::Expr right = stacked(instruction.operands[1]);
        m_trace.setOrigin(instruction.origin);
        return batching::sumOfProducts(left, right);
    }
    return reshape(sum(stacked(id), {0}), instruction.sizes);
}

} // namespace backstep
