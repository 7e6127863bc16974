#include "core/debug/curves/Recorder.h"

namespace backstep {
namespace {

bool isCarried(const Program& program, Slot slot)
{
    return program.slot(slot).definedAt == 0 && program.block(program.slot(slot).block).role == BlockRole::LoopBody;
}

} // namespace

std::int64_t ordinalOf(const Machine& machine)
{
    for (int depth = machine.depth(); depth > 0; --depth) {
        const Program::NodeInfo& owner = machine.engine().program().ownerOf(machine.blockAt(depth));
        if (owner.kind == Program::NodeKind::While)
            return machine.execution(owner).firstOrdinal + machine.position().levels[depth].trip;
    }
    return 0;
}

Recorder::Recorder(const Engine& engine, const std::set<ValueId>& watches, bool watchesEverything,
                   SampleHandler handler)
    : m_engine(engine),
      m_handler(std::move(handler)),
      m_watchesGradients(watchesEverything || !watches.empty()),
      m_recorded(engine.program().blockCount()),
      m_firstEntries(m_recorded.size()),
      m_totalTrips(engine.program().controlCount())
{
    const Program& program = engine.program();
    m_firstEntries.front() = Position();
    for (Slot slot = 0; slot < program.machineSlotCount(); ++slot) {
        const Program::SlotInfo& info = program.slot(slot);
        const bool isWatched = watchesEverything || watches.contains(info.value->id());
        if (isWatched || isCarried(program, slot))
            m_recorded[info.block].push_back(slot);
        if (!isWatched && !m_handler && isCarried(program, slot))
            m_lastRecorded[slot] = 0;
    }
}

void Recorder::adjust(const Machine& machine, Machine::Pace& pace)
{
    m_isNew = machine.position() == m_frontier;
    if (!m_isNew) {
        stopAt(machine, m_frontier, pace);
        return;
    }
    pace.sparesGradients = pace.sparesGradients || m_watchesGradients;
    m_crossing = Crossing(machine);
}

bool Recorder::arrived(const Machine& machine)
{
    if (!m_isNew)
        return true;
    m_frontier = machine.position();
    m_work += machine.lastWork();
    const auto [first, last] = m_crossing.gapsReached(machine);
    recordGaps(machine, first, last);
    if (machine.localPass() == Pass::Forward) {
        if (std::optional<Position>& entry = m_firstEntries[machine.blockIndexAt(machine.depth())]; !entry)
            entry = m_frontier;
        if (machine.index() == 0 && machine.block().role == BlockRole::LoopBody)
            m_totalTrips[m_engine.program().ownerOf(machine.block()).control] = ordinalOf(machine) + 1;
    }
    constexpr std::size_t batch = 4096;
    if (m_pending.size() >= batch)
        flush();
    return true;
}

void Recorder::recordGaps(const Machine& machine, int first, int last)
{
    const auto gapOf = [&](Slot slot) { return m_engine.program().slot(slot).definedAt; };
    const std::vector<Slot>& slots = m_recorded[machine.blockIndexAt(machine.depth())];
    std::optional<Series::Sample> here;
    for (auto slot = std::ranges::lower_bound(slots, first, {}, gapOf); slot != slots.end() && gapOf(*slot) <= last;
         ++slot) {
        const Datum& datum = machine.localPass() == Pass::Forward ? machine.value(*slot) : machine.gradient(*slot);
        const auto* tensor = std::get_if<Tensor>(&datum);
        if (!tensor || !tensor->hasData() || !isFloat(tensor->dtype()) || !isDue(*slot, *tensor))
            continue;
        m_engine.device().summarize(*tensor);
        if (!here)
            here = {ordinalOf(machine), machine.trips()};
        m_pending.push_back({*slot, machine.localPass(), *here});
    }
}

/// Reading all of a large `out` on each trip that writes one row of it would make the loop quadratic. So such a
/// value waits until the loop has done work of its size, which for one that is computed whole is every trip.
bool Recorder::isDue(Slot slot, const Tensor& tensor)
{
    constexpr std::int64_t alwaysAffordable = std::int64_t{256} << 10;
    const std::int64_t bytes = tensor.count() * static_cast<std::int64_t>(elementSize(tensor.dtype()));
    const auto last = bytes <= alwaysAffordable ? m_lastRecorded.end() : m_lastRecorded.find(slot);
    if (last == m_lastRecorded.end())
        return true;
    if (last->second > 0 && 2 * (m_work - last->second) < bytes)
        return false;
    last->second = m_work;
    return true;
}

void Recorder::unwatch(ValueId value)
{
    const Program& program = m_engine.program();
    const Slot slot = program.slotOf(*program.graph().value(value));
    if (isCarried(program, slot))
        return;
    flush();
    std::erase(m_recorded[program.slot(slot).block], slot);
    m_curves.erase(slot);
}

void Recorder::flush()
{
    m_engine.device().checkFaults();
    m_flushedFrontier = m_frontier;
    if (m_pending.empty())
        return;
    const std::vector<Summary> summaries = m_engine.device().takeSummaries();
    for (std::size_t index = 0; index < m_pending.size(); ++index) {
        auto& [slot, pass, sample] = m_pending[index];
        if (sample.trips.empty())
            continue;
        sample.norm = summaries.at(index).fullNorm();
        const Value& value = *m_engine.program().slot(slot).value;
        const auto [entry, isFirst] = m_curves.try_emplace(slot);
        Curves& curves = entry->second;
        if (isFirst)
            curves = {value.id(), enclosingLoops(*value.node()->block()).back()->id(), Series(), Series()};
        if (pass == Pass::Backward && isCarried(m_engine.program(), slot))
            m_trends[slot].add(sample);
        if (m_handler)
            m_handler(value.id(), pass, sample);
        (pass == Pass::Forward ? curves.norms : curves.gradientNorms).add(std::move(sample));
    }
    m_pending.clear();
}

Position Recorder::retract()
{
    m_engine.device().takeSummaries();
    m_pending.clear();
    m_frontier = m_flushedFrontier;
    return m_frontier;
}

std::vector<Curves> Recorder::curves() const
{
    std::vector<Curves> all;
    all.reserve(m_curves.size());
    for (const auto& [slot, curves] : m_curves)
        all.push_back(curves);
    return all;
}

std::map<NodeId, std::int64_t> Recorder::totalTrips() const
{
    std::map<NodeId, std::int64_t> totals;
    for (int control = 0; control < countOf(m_totalTrips); ++control) {
        if (m_totalTrips[control] > 0)
            totals[m_engine.program().control(control).node->id()] = m_totalTrips[control];
    }
    return totals;
}

} // namespace backstep
