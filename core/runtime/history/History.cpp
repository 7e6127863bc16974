#include "core/runtime/history/History.h"

namespace backstep {

History::History(std::size_t budget, bool revisitsBackward)
    : m_budget(budget), m_forward(budget / (revisitsBackward ? 3 : 2)), m_backward(revisitsBackward ? budget / 3 : 0)
{
}

Checkpoints::Cost History::addCheckpoint(const Machine& machine)
{
    const Checkpoints::Cost cost = checkpoints(machine.pass()).add(machine);
    trimTape();
    return cost;
}

const Checkpoint* History::lastCheckpoint(const std::function<bool(const Machine&)>& isEarly) const
{
    const Checkpoint* backward = m_backward.last(isEarly);
    return backward ? backward : m_forward.last(isEarly);
}

void History::record(std::int64_t number, Activation activation)
{
    if (this->activation(number))
        return;
    if (number != m_tapeFirst + std::ssize(m_tape)) {
        while (!m_tape.empty())
            dropOldest();
        m_tapeFirst = number;
    }
    account(m_tape.emplace_back(std::move(activation)), true);
    trimTape();
}

const Activation* History::activation(std::int64_t number) const
{
    const std::int64_t index = number - m_tapeFirst;
    return index >= 0 && index < std::ssize(m_tape) ? &m_tape[index] : nullptr;
}

void History::exempt(const Datum& datum)
{
    m_forward.exempt(datum);
    m_backward.exempt(datum);
    m_tapeLedger.exempt(datum);
}

void History::account(const Activation& activation, bool isAdded)
{
    for (const Datum& value : activation.values)
        isAdded ? m_tapeLedger.add(value) : m_tapeLedger.remove(value);
    const std::size_t own = sizeof(Activation) + activation.values.size() * sizeof(Datum) +
                            activation.executions.size() * sizeof(Execution);
    m_tapeLedger.charge(static_cast<std::int64_t>(own) * (isAdded ? 1 : -1));
}

void History::dropOldest()
{
    account(m_tape.front(), false);
    m_tape.pop_front();
    ++m_tapeFirst;
}

void History::trimTape()
{
    while (bytes() > m_budget && m_tape.size() > 1) {
        dropOldest();
        m_tapeCapacity = std::ssize(m_tape);
    }
}

} // namespace backstep
