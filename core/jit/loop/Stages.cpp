#include "core/jit/loop/Stages.h"

#include "core/jit/loop/Batching.h"
#include "core/jit/loop/Finisher.h"

#include <set>

namespace backstep {
namespace {

bool addsToPart(const prim::Instruction& instruction)
{
    return (instruction.primitive == Primitive::Scatter || instruction.primitive == Primitive::Update) &&
           instruction.combine == Combine::Add;
}

} // namespace

Stages::Stages(const Trip& trip) : m_trip(trip.trace), m_roles(trip.recurrence), m_stages(m_trip.size(), Stage::Fixed)
{
    for (int position = 0; position < countOf(m_roles.carried); ++position) {
        if (m_roles.next[position] != m_roles.carried[position])
            m_looping.push_back(position);
    }
    assignStages();
    findHandovers();
}

bool Stages::isWorthBatching(const prim::Instruction& instruction) const
{
    switch (instruction.primitive) {
    case Primitive::Input:
    case Primitive::Library: return true;
    case Primitive::MatMul: return isFixed(instruction.operands[0]) || isFixed(instruction.operands[1]);
    case Primitive::Gather: return isFixed(instruction.operands[0]);
    default:
        // Larger elementwise work costs nothing extra in the core's kernels, and needs no memory there.
        return fitsOnHost(instruction.dtype, elementCount(instruction.sizes)) &&
               std::ranges::all_of(instruction.operands, [&](int id) { return m_stages[id] <= Stage::Before; });
    }
}

void Stages::assignStages()
{
    std::vector<int> changing;
    std::vector<int> recurring;
    for (const int position : m_looping) {
        changing.push_back(m_roles.carried[position]);
        recurring.push_back(m_roles.next[position]);
    }
    if (m_roles.condition >= 0)
        recurring.push_back(m_roles.condition);
    const std::vector<bool> isSequential = dependantsOf(m_trip, changing);
    const std::vector<bool> followsRows = dependantsOf(m_trip, m_roles.perTrip);
    const std::vector<bool> recurs = sourcesOf(m_trip, recurring);

    std::vector<int> wanted = recurring;
    wanted.insert(wanted.end(), m_roles.stacked.begin(), m_roles.stacked.end());
    wanted.insert(wanted.end(), m_roles.summed.begin(), m_roles.summed.end());
    const std::vector<bool> isLive = sourcesOf(m_trip, wanted);

    std::vector<int> batched;
    for (int id = 0; id < m_trip.size(); ++id) {
        if (!isSequential[id] && !followsRows[id])
            continue;
        const bool isBatched = isLive[id] && !isSequential[id] && isWorthBatching(m_trip[id]);
        m_stages[id] = isBatched ? Stage::Before : Stage::Core;
        if (isBatched)
            batched.push_back(id);
    }
    const std::vector<bool> isEarly = sourcesOf(m_trip, batched);
    for (int id = 0; id < m_trip.size(); ++id) {
        const prim::Instruction& instruction = m_trip[id];
        const auto reads = [&](Stage stage) {
            return std::ranges::any_of(instruction.operands, [&](int operand) { return m_stages[operand] == stage; });
        };
        if (m_stages[id] != Stage::Core)
            continue;
        if (isEarly[id] || (isView(instruction.primitive) && reads(Stage::Before)))
            m_stages[id] = Stage::Before;
        else if (!recurs[id] &&
                 (instruction.primitive == Primitive::MatMul || addsToPart(instruction) || reads(Stage::After)))
            m_stages[id] = Stage::After;
    }
}

void Stages::findHandovers()
{
    prim::Trace dryRun({});
    Finisher finisher(*this, dryRun, 2);
    for (const int id : m_roles.stacked)
        finisher.stacked(id);
    for (const int id : m_roles.summed)
        finisher.addedTo({}, id);
    std::set<int> handed;
    for (const auto& [id, rows] : finisher.received) {
        if (m_stages[id] == Stage::Core)
            m_exported.push_back(id);
        else
            handed.insert(id);
    }
    for (const auto& [id, sum] : finisher.sums)
        m_accumulated.push_back(id);

    const std::vector<bool> isRead = coreWork();
    const auto isCoreInput = [&](int id) {
        return isRead[id] && m_stages[id] <= Stage::Before && !uniformLiteral(m_trip, id);
    };
    for (int id = 0; id < m_trip.size(); ++id) {
        if (isCoreInput(id))
            m_coreInputs.push_back(countOf(m_handedOver));
        if (isCoreInput(id) || handed.contains(id))
            m_handedOver.push_back(id);
    }

    m_bytesPerTrip = finisher.bytesPerTrip;
    const std::vector<bool> isEarly = sourcesOf(m_trip, m_handedOver);
    for (int id = 0; id < m_trip.size(); ++id) {
        if (isEarly[id] && m_stages[id] == Stage::Before && !isView(m_trip[id].primitive) &&
            m_trip[id].primitive != Primitive::Input)
            m_bytesPerTrip += m_trip[id].bytes();
    }
    for (const int position : m_looping) {
        const int carried = m_roles.carried[position];
        if (m_roles.condition >= 0 && std::ranges::count(m_exported, carried) == 0)
            m_bytesPerTrip += m_trip[carried].bytes();
    }
}

std::vector<int> Stages::coreResults() const
{
    std::vector<int> results;
    for (const int position : m_looping)
        results.push_back(m_roles.next[position]);
    results.insert(results.end(), m_accumulated.begin(), m_accumulated.end());
    results.insert(results.end(), m_exported.begin(), m_exported.end());
    if (m_roles.condition >= 0)
        results.push_back(m_roles.condition);
    return results;
}

/// What the core computes, and what it reads of the stage before.
std::vector<bool> Stages::coreWork() const
{
    std::vector<int> earlier;
    for (int id = 0; id < m_trip.size(); ++id) {
        if (m_stages[id] <= Stage::Before)
            earlier.push_back(id);
    }
    return sourcesOf(m_trip, coreResults(), earlier);
}

bool Stages::copiesLargeTensors() const
{
    constexpr std::int64_t negligible = 4096;
    constexpr std::int64_t smallShare = 16;
    const std::vector<bool> isDone = coreWork();
    for (int id = 0; id < m_trip.size(); ++id) {
        const prim::Instruction& instruction = m_trip[id];
        const Primitive primitive = instruction.primitive;
        const bool writes = primitive == Primitive::Update || primitive == Primitive::Scatter;
        const bool reads = primitive == Primitive::Slice || primitive == Primitive::Gather;
        if (!isDone[id] || m_stages[id] != Stage::Core || !(reads || writes))
            continue;
        // A read costs the whole in the backward pass, and where the whole is passed on unchanged.
        int whole = instruction.operands.front();
        const std::int64_t part = elementCount(writes ? m_trip[instruction.operands[2]].sizes : instruction.sizes);
        const bool isSmallPart = elementCount(m_trip[whole].sizes) > std::max(negligible, smallShare * part);
        while (isView(m_trip[whole].primitive))
            whole = m_trip[whole].operands.front();
        if (isSmallPart && m_trip[whole].primitive == Primitive::Input && m_stages[whole] == Stage::Core)
            return true;
    }
    return false;
}

prim::Expr Stages::literal(prim::Trace& trace, int id) const
{
    const prim::Expr scalar = prim::constant(trace, uniformLiteral(m_trip, id)->reshaped({}));
    return broadcast(scalar, m_trip[id].sizes);
}

Stages::Exprs Stages::before(prim::Trace& trace, const Exprs& given, std::int64_t trips) const
{
    const std::vector<bool> isNeeded = sourcesOf(m_trip, m_handedOver);
    Exprs values(m_trip.size());
    for (int id = 0; id < m_trip.size(); ++id) {
        const prim::Instruction& instruction = m_trip[id];
        if (!isNeeded[id])
            continue;
        Exprs operands;
        for (const int operand : instruction.operands)
            operands.push_back(values[operand]);
        if (instruction.primitive == Primitive::Input)
            values[id] = given[instruction.argument];
        else if (isFixed(id))
            values[id] = repeated(trace, instruction, operands);
        else
            values[id] = batching::onEveryTrip(m_trip, id, std::move(operands), trips);
    }
    Exprs results;
    for (const int id : m_handedOver)
        results.push_back(values[id]);
    return results;
}

Stages::Exprs Stages::core(prim::Trace& trace, const Exprs& given) const
{
    Exprs values(m_trip.size());
    auto argument = given.begin();
    for (const int position : m_looping)
        values[m_roles.carried[position]] = *argument++;
    std::map<int, prim::Expr> sums;
    for (const int id : m_accumulated)
        sums[id] = *argument++;
    for (const int position : m_coreInputs)
        values[m_handedOver[position]] = *argument++;

    const std::vector<bool> isNeeded = coreWork();
    for (int id = 0; id < m_trip.size(); ++id) {
        if (isNeeded[id] && !values[id].defined()) {
            Exprs operands;
            for (const int operand : m_trip[id].operands)
                operands.push_back(values[operand]);
            values[id] = isFixed(id) ? literal(trace, id) : repeated(trace, m_trip[id], operands);
        }
        // At once, so that it joins the kernel that computes the term.
        if (const auto sum = sums.find(id); sum != sums.end()) {
            trace.setOrigin(m_trip[id].origin);
            sum->second = sum->second + values[id];
        }
    }
    Exprs results;
    for (const int id : coreResults())
        results.push_back(values[id]);
    for (int position = 0; position < countOf(m_accumulated); ++position)
        results[countOf(m_looping) + position] = sums.at(m_accumulated[position]);
    return results;
}

Stages::Exprs Stages::after(prim::Trace& trace, const Exprs& given, std::int64_t trips) const
{
    Finisher finisher(*this, trace, trips);
    auto argument = given.begin();
    for (const int id : m_handedOver)
        finisher.received[id] = *argument++;
    for (const int id : m_exported)
        finisher.received[id] = *argument++;
    for (const int id : m_accumulated)
        finisher.sums[id] = *argument++;
    Exprs results;
    for (const int id : m_roles.stacked)
        results.push_back(finisher.stacked(id));
    for (const int id : m_roles.summed)
        results.push_back(finisher.addedTo(*argument++, id));
    return results;
}

} // namespace backstep
