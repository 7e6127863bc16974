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
      m_totalTrips(engine.program().controlCount()),
      m_summarizer(engine.device())
{
    const Program& program = engine.program();
    m_firstEntries.front() = Position();
    for (Slot slot = 0; slot < program.machineSlotCount(); ++slot) {
        const Program::SlotInfo& info = program.slot(slot);
        const bool isWatched = watchesEverything || watches.contains(info.value->id());
        if (isWatched || isCarried(program, slot))
            m_recorded[info.block].push_back(slot);
    }
}

void Recorder::adjust(const Machine& machine, Machine::Pace& pace)
{
    m_isNew = machine.position() == m_frontier;
    if (!m_isNew) {
        stopAt(machine, m_frontier, pace);
        return;
    }
    if (m_watchesGradients && machine.localPass() == Pass::Backward)
        keepGradientsOnShow(machine, pace);
    m_crossing = Crossing(machine);
}

/// A plan may write into a gradient that it has finished with. A small one is copied instead. For a large one, the
/// machine stops where it is complete, so that it is recorded first.
void Recorder::keepGradientsOnShow(const Machine& machine, Machine::Pace& pace) const
{
    pace.sparesGradients = true;
    const auto gapOf = [&](Slot slot) { return m_engine.program().slot(slot).definedAt; };
    const std::vector<Slot>& slots = m_recorded[machine.blockIndexAt(machine.depth())];
    const int reach = m_engine.reach(Pass::Backward, machine.blockIndexAt(machine.depth()), machine.index());
    for (auto slot = std::ranges::upper_bound(slots, std::max(pace.limit, reach), {}, gapOf);
         slot != slots.end() && gapOf(*slot) < machine.index(); ++slot) {
        const auto* gradient = std::get_if<Tensor>(&machine.gradient(*slot));
        if (gradient && gradient->count() >= Chunks::leastCount)
            pace.limit = gapOf(*slot);
    }
}

bool Recorder::arrived(const Machine& machine)
{
    if (!m_isNew)
        return true;
    m_frontier = machine.position();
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
        if (!tensor || !tensor->hasData() || !isFloat(tensor->dtype()))
            continue;
        m_summarizer.add(*tensor);
        if (!here)
            here = {ordinalOf(machine), machine.trips()};
        m_pending.push_back({*slot, machine.localPass(), *here});
    }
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
    const std::vector<Summary> summaries = m_summarizer.take();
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
    m_summarizer.discard();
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
