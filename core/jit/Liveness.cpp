#include "core/jit/Liveness.h"

namespace backstep {
namespace {

bool overwrites(const prim::Instruction& instruction)
{
    return instruction.primitive == Primitive::Update || instruction.primitive == Primitive::Scatter;
}

/// Doing it again costs less than writing it out and reading it back.
bool isWorthRepeating(const prim::Trace& trace, const prim::Instruction& instruction)
{
    using enum Primitive;
    const Primitive primitive = instruction.primitive;
    const auto isFullSize = [&](int operand) { return trace[operand].primitive != Broadcast; };
    return (primitive == Add || primitive == Sub || primitive == Mul || primitive == Neg) &&
           std::ranges::count_if(instruction.operands, isFullSize) <= 1;
}

/// Who reads an instruction.
struct Readers {
    /// The latest of the reductions that absorb them, or -1.
    int reduction = -1;
    bool areSeveralReductions = false;
    bool needMemory = false;
};

} // namespace

Liveness::Liveness(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations)
    : m_trace(trace),
      m_lastUse(trace.size(), -1),
      m_useCounts(trace.size()),
      m_copied(trace.size()),
      m_lastUseOfMemory(trace.size(), -1)
{
    for (const int result : results)
        m_lastUse[result] = trace.size();
    for (const auto& expectation : expectations)
        m_lastUse[expectation.instruction] = trace.size();
    for (int id = trace.size() - 1; id >= 0; --id) {
        if (!isLive(id))
            continue;
        for (const int operand : trace[id].dataOperands()) {
            m_lastUse[operand] = std::max(m_lastUse[operand], id);
            ++m_useCounts[operand];
        }
    }
    findOwners();
    chooseCopies(results);
    findOwners();
    for (int id = 0; id < trace.size(); ++id)
        m_lastUseOfMemory[m_owner[id]] = std::max(m_lastUseOfMemory[m_owner[id]], m_lastUse[id]);
}

void Liveness::findOwners()
{
    m_owner.resize(m_trace.size());
    for (int id = 0; id < m_trace.size(); ++id)
        m_owner[id] = id;
    for (int id = 0; id < m_trace.size(); ++id) {
        if (isView(m_trace[id].primitive) && !m_copied[id])
            m_owner[id] = m_owner[m_trace[id].operands.front()];
    }
}

void Liveness::chooseCopies(ArrayRef<int> results)
{
    std::vector<bool> escapes(m_trace.size());
    std::vector<bool> overwritten(m_trace.size());
    for (const int result : results)
        escapes[result] = true;
    for (int id = m_trace.size() - 1; id >= 0; --id) {
        const prim::Instruction& instruction = m_trace[id];
        if (isLive(id) && overwrites(instruction))
            overwritten[m_owner[instruction.operands.front()]] = true;
        if (escapes[id] && isView(instruction.primitive))
            escapes[instruction.operands.front()] = true;
    }
    for (int id = 0; id < m_trace.size(); ++id) {
        const prim::Instruction& slice = m_trace[id];
        if (slice.primitive != Primitive::Slice || slice.onHost || slice.sizes == m_trace[slice.operands[0]].sizes)
            continue;
        const int argument = m_trace[m_owner[id]].argument;
        const bool isStable = argument >= 0 && m_trace.arguments()[argument].isStable;
        const bool moves = !m_trace[slice.operands[1]].isConstant;
        m_copied[id] = overwritten[m_owner[id]] || (escapes[id] && moves && !isStable);
    }
}

bool Liveness::mayOverwriteBase(int id) const
{
    const ArrayRef<int> operands = m_trace[id].operands;
    const int memory = m_owner[operands.front()];
    return !m_trace[operands.front()].onHost && m_lastUseOfMemory[memory] == id &&
           std::ranges::none_of(operands.slice(1), [&](int other) { return m_owner[other] == memory; });
}

std::vector<bool> absorbedByReductions(const prim::Trace& trace, const Liveness& liveness, int mostEach)
{
    std::vector<bool> absorbed(trace.size());
    std::vector<Readers> readers(trace.size());
    std::vector<int> absorbedCounts(trace.size());
    // Work is not put off beyond a write, which may take over the memory of its operands.
    int nextWrite = trace.size();
    for (int id = trace.size() - 1; id >= 0; --id) {
        const prim::Instruction& instruction = trace[id];
        if (!liveness.isLive(id))
            continue;
        const Readers own = readers[id];
        absorbed[id] = isElementwise(instruction.primitive) && !liveness.escapes(id) && !own.needMemory &&
                       own.reduction < nextWrite && instruction.onHost == trace[own.reduction].onHost &&
                       (!instruction.onHost || instruction.isConstant == trace[own.reduction].isConstant) &&
                       (!own.areSeveralReductions || isWorthRepeating(trace, instruction)) &&
                       ++absorbedCounts[own.reduction] <= mostEach;
        const bool passesOn = isReduction(instruction.primitive) || (absorbed[id] && !own.areSeveralReductions);
        const int reduction = absorbed[id] ? own.reduction : id;
        for (const int operand : instruction.dataOperands()) {
            Readers& others = readers[operand];
            others.needMemory = others.needMemory || !passesOn;
            others.areSeveralReductions |= others.reduction >= 0 && others.reduction != reduction;
            others.reduction = std::max(others.reduction, reduction);
        }
        if (overwrites(instruction))
            nextWrite = id;
    }
    return absorbed;
}

} // namespace backstep
