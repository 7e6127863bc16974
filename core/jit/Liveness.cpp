#include "core/jit/Liveness.h"

namespace backstep {
namespace {

bool overwrites(const prim::Instruction& instruction)
{
    return instruction.primitive == Primitive::Update || instruction.primitive == Primitive::Scatter;
}

} // namespace

Liveness::Liveness(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations)
    : m_trace(trace), m_lastUse(trace.size(), -1), m_copied(trace.size()), m_lastUseOfMemory(trace.size(), -1)
{
    for (const int result : results)
        m_lastUse[result] = trace.size();
    for (const auto& expectation : expectations)
        m_lastUse[expectation.instruction] = trace.size();
    for (int id = trace.size() - 1; id >= 0; --id) {
        if (!isLive(id))
            continue;
        for (const int operand : trace[id].dataOperands())
            m_lastUse[operand] = std::max(m_lastUse[operand], id);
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

} // namespace backstep
