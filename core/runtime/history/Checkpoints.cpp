#include "core/runtime/history/Checkpoints.h"

namespace backstep {

std::size_t Checkpoints::add(const Machine& machine)
{
    const auto place = std::ranges::partition_point(
        m_machines, [&](const auto& held) { return held->position() < machine.position(); });
    if (place != m_machines.end() && (*place)->position() == machine.position())
        return 0;
    const std::size_t before = bytes();
    account(**m_machines.insert(place, std::make_unique<Machine>(machine)), true);
    const std::size_t taken = bytes() - before;
    while (bytes() > m_budget && !m_machines.empty())
        thin(machine.clock());
    return taken;
}

void Checkpoints::dropLate(const std::function<bool(const Machine&)>& isLate)
{
    while (!m_machines.empty() && isLate(*m_machines.back())) {
        account(*m_machines.back(), false);
        m_machines.pop_back();
    }
}

const Machine* Checkpoints::last(const std::function<bool(const Machine&)>& isEarly) const
{
    const auto late = std::ranges::partition_point(m_machines, [&](const auto& held) { return isEarly(*held); });
    return late == m_machines.begin() ? nullptr : std::prev(late)->get();
}

/// The root block's values are left out: there is one of each, however long the run.
void Checkpoints::account(const Machine& machine, bool isAdded)
{
    const Program& program = machine.engine().program();
    const auto change = [&](const Datum& datum) { isAdded ? m_ledger.add(datum) : m_ledger.remove(datum); };
    for (Slot slot = 0; slot < program.machineSlotCount(); ++slot) {
        if (slot >= program.block(0).endSlot)
            change(machine.value(slot));
        change(machine.gradient(slot));
    }
    constexpr std::size_t stacks = 256;
    const std::size_t slots = program.machineSlotCount() * sizeof(Datum) * (machine.pass() == Pass::Forward ? 1 : 2);
    const std::size_t own = sizeof(Machine) + stacks + slots + program.controlCount() * sizeof(Execution);
    m_ledger.charge(static_cast<std::int64_t>(own) * (isAdded ? 1 : -1));
}

/// Drops those whose loss leaves the smallest gap for its distance from `focus`; an eighth at a time,
/// so that adding stays cheap, and never two neighbours.
void Checkpoints::thin(std::int64_t focus)
{
    // What lies beyond the focus is of no use to a sweep that goes back.
    constexpr double beyondWeight = 8;
    const int count = countOf(m_machines);
    const auto clockOf = [&](int index) { return static_cast<double>(m_machines[index]->clock()); };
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
        const bool hasNeighbours =
            (index == 0 || m_machines[index - 1]) && (index + 1 == count || m_machines[index + 1]);
        if (!hasNeighbours || wanted-- <= 0)
            continue;
        account(*m_machines[index], false);
        m_machines[index].reset();
    }
    std::erase(m_machines, nullptr);
}

} // namespace backstep
