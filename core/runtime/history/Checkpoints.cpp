#include "core/runtime/history/Checkpoints.h"

namespace backstep {

Checkpoints::Cost Checkpoints::add(const Machine& machine)
{
    const auto place = std::ranges::partition_point(
        m_held, [&](const auto& held) { return held->outline().position() < machine.position(); });
    if (place != m_held.end() && (*place)->outline().position() == machine.position())
        return {};
    const std::size_t before = bytes();
    const std::int64_t whole = account(**m_held.insert(place, std::make_unique<Checkpoint>(machine, m_budget)), true);
    const Cost cost{whole, static_cast<std::int64_t>(bytes() - before) - whole};
    while (bytes() > m_budget && !m_held.empty())
        thin(machine.clock());
    return cost;
}

void Checkpoints::dropLate(const std::function<bool(const Machine&)>& isLate)
{
    while (!m_held.empty() && isLate(m_held.back()->outline())) {
        account(*m_held.back(), false);
        m_held.pop_back();
    }
}

const Checkpoint* Checkpoints::last(const std::function<bool(const Machine&)>& isEarly) const
{
    const auto late = std::ranges::partition_point(m_held, [&](const auto& held) { return isEarly(held->outline()); });
    return late == m_held.begin() ? nullptr : std::prev(late)->get();
}

/// The root block's values are left out: there is one of each, however long the run.
std::int64_t Checkpoints::account(const Checkpoint& checkpoint, bool isAdded)
{
    const Machine& machine = checkpoint.outline();
    const Program& program = machine.engine().program();
    std::int64_t whole = 0;
    const auto change = [&](const Datum& datum) {
        const auto before = static_cast<std::int64_t>(bytes());
        isAdded ? m_ledger.add(datum) : m_ledger.remove(datum);
        if (std::holds_alternative<Tensor>(datum))
            whole += static_cast<std::int64_t>(bytes()) - before;
    };
    for (Slot slot = 0; slot < program.machineSlotCount(); ++slot) {
        if (slot >= program.block(0).endSlot)
            change(machine.value(slot));
        change(machine.gradient(slot));
    }
    for (const Checkpoint::ChunkedBuffer& chunked : checkpoint.chunkedBuffers())
        isAdded ? m_ledger.add(*chunked.copy) : m_ledger.remove(*chunked.copy);
    constexpr std::size_t stacks = 256;
    const std::size_t slots = program.machineSlotCount() * sizeof(Datum) * (machine.pass() == Pass::Forward ? 1 : 2);
    const std::size_t own = sizeof(Machine) + stacks + slots + program.controlCount() * sizeof(Execution);
    m_ledger.charge(static_cast<std::int64_t>(own) * (isAdded ? 1 : -1));
    return whole;
}

/// Drops those whose loss leaves the smallest gap for its distance from `focus`; an eighth at a time,
/// so that adding stays cheap, and never two neighbours.
void Checkpoints::thin(std::int64_t focus)
{
    // What lies beyond the focus is of no use to a sweep that goes back.
    constexpr double beyondWeight = 8;
    const int count = countOf(m_held);
    const auto clockOf = [&](int index) { return static_cast<double>(m_held[index]->outline().clock()); };
    const auto now = static_cast<double>(focus);
    std::vector<std::pair<double, int>> worth;
    for (int index = 0; index < count; ++index) {
        const double next = index + 1 < count ? clockOf(index + 1) : clockOf(index);
        const double gap = std::abs(next - (index > 0 ? clockOf(index - 1) : 0));
        const double distance = clockOf(index) > now ? beyondWeight * (next - now) : now - clockOf(index);
        worth.emplace_back(gap / (distance + gap + 1), index);
    }
    std::ranges::sort(worth);
    int wanted = count / 8 + 1;
    for (const auto& [value, index] : worth) {
        const bool hasNeighbours = (index == 0 || m_held[index - 1]) && (index + 1 == count || m_held[index + 1]);
        if (!hasNeighbours || wanted-- <= 0)
            continue;
        account(*m_held[index], false);
        m_held[index].reset();
    }
    std::erase(m_held, nullptr);
}

} // namespace backstep
