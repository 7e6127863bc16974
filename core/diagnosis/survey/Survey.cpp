#include "core/diagnosis/survey/Survey.h"

#include "core/tensor/Statistics.h"

#include <bit>
#include <ranges>
#include <utility>

namespace backstep {
namespace {

/// The same elements in the order of memory if they fill their buffer, as those of a reshape or a transpose do.
std::optional<Tensor> asWholeBuffer(const Tensor& tensor)
{
    if (!fillsBuffer(tensor))
        return std::nullopt;
    return Tensor(Layout::rowMajor(tensor.dtype(), {tensor.count()}), tensor.buffer());
}

/// As `Debuggee::summarize`, but the views of one buffer are read once.
std::vector<std::optional<Summary>> summarizeDistinct(Debuggee& debuggee, const std::vector<const Datum*>& data)
{
    std::vector<Datum> distinct;
    std::vector<std::size_t> places;
    std::map<std::pair<const Buffer*, DType>, std::size_t> known;
    for (const Datum* datum : data) {
        const auto* tensor = std::get_if<Tensor>(datum);
        const std::optional<Tensor> whole = tensor ? asWholeBuffer(*tensor) : std::nullopt;
        places.push_back(whole
                             ? known.try_emplace({whole->buffer().get(), whole->dtype()}, distinct.size()).first->second
                             : distinct.size());
        if (places.back() == distinct.size())
            distinct.push_back(whole ? Datum(*whole) : *datum);
    }
    const std::vector<std::optional<Summary>> summaries = debuggee.summarize(distinct);
    std::vector<std::optional<Summary>> results;
    results.reserve(places.size());
    for (const std::size_t place : places)
        results.push_back(summaries[place]);
    return results;
}

void addVisit(Survey::Measure& measure, const Summary& summary, const Dims& trips)
{
    Summary& total = measure.summary;
    if (measure.visits++ == 0 || summary.norm > total.norm) {
        total.norm = summary.norm;
        measure.trips = trips;
    }
    total.min = std::min(total.min, summary.min);
    total.max = std::max(total.max, summary.max);
    total.nanCount += summary.nanCount;
    total.infCount += summary.infCount;
}

bool isSampledTrip(const Machine& machine)
{
    constexpr std::uint64_t firstTrips = 4;
    const auto ordinal = static_cast<std::uint64_t>(ordinalOf(machine));
    return ordinal < firstTrips || std::has_single_bit(ordinal);
}

/// Reading all of a large tensor on each trip that only views a part of it would make the loop quadratic.
bool isCheapBeside(const Tensor& tensor, std::int64_t work)
{
    constexpr std::int64_t alwaysCheap = std::int64_t{1} << 16;
    return tensor.count() <= std::max(alwaysCheap, work) || isLargeAndWhole(tensor);
}

} // namespace

Survey::Survey(Examination& examination) : m_debuggee(examination.debuggee()), m_dependence(m_debuggee.program()) {}

void Survey::run(Observer* watcher)
{
    m_entries.assign(m_debuggee.program().missingSlot() + 1, {});
    m_latest.assign(m_entries.size(), 0);
    m_watcher = watcher;
    measureLiterals();
    m_debuggee.seek(Position());
    measureGaps(m_debuggee.machine(), 0, 0);
    m_debuggee.runOn(Position::end(), this);
}

void Survey::coverEveryTrip()
{
    if (m_hasLeftOutTrips && !std::exchange(m_coversEveryTrip, true))
        run();
}

const Dims& Survey::sizesOf(Slot slot) const
{
    static const Dims none;
    return slot != noSlot && m_entries[slot].layout ? m_entries[slot].layout->sizes : none;
}

void Survey::adjust(const Machine& machine, Machine::Pace& pace)
{
    if (m_watcher)
        m_watcher->adjust(machine, pace);
    m_crossing = Crossing(machine);
}

bool Survey::arrived(const Machine& machine)
{
    const auto [first, last] = m_crossing.gapsReached(machine);
    measureGaps(machine, first, last);
    return !m_watcher || m_watcher->arrived(machine);
}

void Survey::measureLiterals()
{
    const Program& program = m_debuggee.program();
    for (Slot slot = program.machineSlotCount(); slot < program.missingSlot(); ++slot) {
        const Tensor& literal = *program.slot(slot).value->literal();
        m_entries[slot].isComputed = true;
        m_entries[slot].layout = literal.sharedLayout();
        if (isFloat(literal.dtype()))
            addVisit(m_entries[slot].value, summarizeOnHost(literal), {});
    }
}

void Survey::measureGaps(const Machine& machine, int first, int last)
{
    const Program& program = m_debuggee.program();
    const bool isForward = machine.localPass() == Pass::Forward;
    const bool isSampled = isSampledTrip(machine);
    m_hasLeftOutTrips = m_hasLeftOutTrips || !isSampled;
    const auto gapOf = [&](Slot slot) { return program.slot(slot).definedAt; };
    const auto inBlock = std::views::iota(machine.block().firstSlot, machine.block().endSlot);

    std::vector<Slot> slots;
    std::vector<const Datum*> data;
    for (auto slot = std::ranges::lower_bound(inBlock, first, {}, gapOf); slot != inBlock.end() && gapOf(*slot) <= last;
         ++slot) {
        Entry& entry = m_entries[*slot];
        const Datum& datum = isForward ? machine.value(*slot) : machine.gradient(*slot);
        const auto* tensor = std::get_if<Tensor>(&datum);
        entry.isComputed = true;
        if (tensor && !entry.layout)
            entry.layout = tensor->sharedLayout();
        const bool isDue = tensor && (isSampled || (isForward ? entry.value : entry.gradient).visits == 0 ||
                                      (m_coversEveryTrip && isCheapBeside(*tensor, machine.lastWork())));
        if (isDue ? tensor->hasData() && isFloat(tensor->dtype())
                  : machine.block().loopDepth == 0 && std::holds_alternative<TensorList>(datum)) {
            slots.push_back(*slot);
            data.push_back(&datum);
        }
    }
    if (slots.empty())
        return;

    const std::vector<std::optional<Summary>> summaries = summarizeDistinct(m_debuggee, data);
    const Dims trips = machine.trips();
    for (std::size_t index = slots.size(); index-- > 0;) {
        if (!summaries[index])
            continue;
        Entry& entry = m_entries[slots[index]];
        addVisit(isForward ? entry.value : entry.gradient, *summaries[index], trips);
        if (!isForward)
            noteLeap(slots[index], summaries[index]->norm, trips);
    }
}

void Survey::noteLeap(Slot slot, double norm, const Dims& trips)
{
    const Program& program = m_debuggee.program();
    const auto loopDepthOf = [&](Slot any) { return program.block(program.slot(any).block).loopDepth; };
    double incoming = 0;
    for (const Dependence::Edge& edge : m_dependence.edgesFrom(slot)) {
        // What a loop captures collects a gradient from all of its trips.
        if (edge.passesGradient() && edge.to != slot)
            incoming = std::max(incoming, edge.node && loopDepthOf(edge.to) > loopDepthOf(slot)
                                              ? m_entries[edge.to].gradient.summary.norm
                                              : m_latest[edge.to]);
    }
    m_latest[slot] = norm;
    std::optional<Leap>& leap = m_entries[slot].leap;
    if (incoming > 0 && norm >= leastLeap * incoming && (!leap || norm > leap->norm))
        leap = {norm, incoming, trips};
}

} // namespace backstep
