#include "core/runtime/loop/TripGradient.h"

#include "core/primitives/Backpropagation.h"

namespace backstep {
namespace {

/// What it costs on each trip to have an instruction in the backward pass.
struct SavingCost {
    std::int64_t bytes = 0;
    bool isRecomputed = false;
};

/// A value is computed again if what that needs is at most half its size, as for a matrix plus a row.
std::vector<SavingCost> savingCosts(const prim::Trace& trace, const std::vector<bool>& changes, int end)
{
    std::vector<SavingCost> costs(end);
    for (int id = 0; id < end; ++id) {
        const prim::Instruction& instruction = trace[id];
        const Primitive primitive = instruction.primitive;
        const std::int64_t own = changes[id] ? instruction.bytes() : 0;
        std::int64_t sources = 0;
        for (const int operand : instruction.dataOperands())
            sources += costs[operand].bytes;
        const bool isCheap = (isElementwise(primitive) || primitive == Primitive::Gather) && 2 * sources <= own;
        // A small part of a large value is saved alone.
        const bool isFreeView = isView(primitive) && (primitive != Primitive::Slice || sources <= 4 * own);
        const bool isRecomputed = primitive != Primitive::Input && (!changes[id] || isCheap || isFreeView);
        costs[id] = {isRecomputed ? sources : own, isRecomputed};
    }
    return costs;
}

void appendPresent(const std::vector<int>& gradients, std::vector<int>& present, std::vector<int>* positions = nullptr)
{
    for (int position = 0; position < countOf(gradients); ++position) {
        if (gradients[position] < 0)
            continue;
        present.push_back(gradients[position]);
        if (positions)
            positions->push_back(position);
    }
}

} // namespace

TripGradient::TripGradient(TripTrace& trip, const Program& program, const Program::NodeInfo& loop, Device& device)
    : m_trip(trip), m_program(program), m_loop(loop), m_device(device)
{
    Presence all;
    for (const TripTrace::Carried& value : trip.carried) {
        all.carried.push_back(value.role == TripTrace::Role::Looping && isFloat(trip.trace[value.next].dtype));
        for (const int id : value.emitted)
            all.emitted.push_back(isFloat(trip.trace[id].dtype));
    }
    const int forwardEnd = trip.trace.size();
    const std::size_t expectationCount = trip.trace.expectations().size();
    chooseWhatToSave(trace(all), forwardEnd);
    if (trip.trace.expectations().size() != expectationCount)
        throw NoStretch("the shape of a gradient depends on data");
}

TripGradient::Traced TripGradient::trace(const Presence& presence)
{
    prim::Trace& trace = m_trip.trace;
    Traced traced;
    std::vector<prim::Expr> results;
    std::vector<prim::Expr> arriving;
    const auto arrive = [&](int id, std::vector<int>& placeholders) {
        results.emplace_back(trace, id);
        placeholders.push_back(arriving.emplace_back(addPlaceholder(trace, trace[id].dtype, trace[id].sizes)).id());
    };
    auto isEmitted = presence.emitted.begin();
    for (int position = 0; position < countOf(m_trip.carried); ++position) {
        if (presence.carried[position])
            arrive(m_trip.carried[position].next, traced.arrivingCarried);
        for (const int id : m_trip.carried[position].emitted) {
            if (*isEmitted++)
                arrive(id, traced.arrivingEmitted);
        }
    }

    prim::Backpropagation backpropagation(trace, 0, 0);
    const auto want = [&](int input, Slot slot) {
        if (!m_program.slot(slot).isVaried || !isFloat(trace[input].dtype))
            return -1;
        backpropagation.want({trace, input}, {});
        return input;
    };
    const std::vector<Slot>& carriedSlots = m_program.block(m_loop.blocks[1]).inputs;
    for (int position = 0; position < countOf(m_trip.carried); ++position) {
        const TripTrace::Carried& value = m_trip.carried[position];
        traced.carried.push_back(value.role == TripTrace::Role::Looping ? want(value.input, carriedSlots[position])
                                                                        : -1);
    }
    for (const TripTrace::Lookup& lookup : m_trip.lookups)
        traced.lookups.push_back(want(lookup.input, lookup.list));
    for (const TripTrace::Capture& capture : m_trip.captures)
        traced.captures.push_back(want(capture.input, capture.slot));
    backpropagation.run(results, arriving);
    for (std::vector<int>* wanted : {&traced.carried, &traced.lookups, &traced.captures}) {
        for (int& id : *wanted)
            id = id < 0 ? -1 : backpropagation.gradientOf({trace, id}).id();
    }
    return traced;
}

void TripGradient::chooseWhatToSave(const Traced& fullest, int forwardEnd)
{
    const prim::Trace& trace = m_trip.trace;
    std::vector<int> changing;
    for (const TripTrace::Carried& value : m_trip.carried) {
        if (value.input >= 0 && value.role != TripTrace::Role::Fixed)
            changing.push_back(value.input);
    }
    std::ranges::transform(m_trip.lookups, std::back_inserter(changing), &TripTrace::Lookup::input);
    std::ranges::transform(m_trip.keys, std::back_inserter(changing), &TripTrace::Key::input);
    const std::vector<bool> changes = dependantsOf(trace, changing);
    const std::vector<SavingCost> costs = savingCosts(trace, changes, forwardEnd);

    std::vector<int> leaves;
    for (int id = 0; id < forwardEnd; ++id) {
        if (!costs[id].isRecomputed)
            leaves.push_back(id);
    }
    std::vector<int> gradients;
    for (const std::vector<int>* wanted : {&fullest.carried, &fullest.lookups, &fullest.captures})
        appendPresent(*wanted, gradients);
    const std::vector<bool> isRead = sourcesOf(trace, gradients, leaves);
    for (const int id : leaves) {
        if (isRead[id])
            (changes[id] ? m_saved : m_kept).push_back(id);
    }
}

TripGradient::Reversal& TripGradient::reversal(const Presence& presence)
{
    Reversal& reversal = m_reversals[presence];
    m_latest = &reversal;
    if (reversal.plan)
        return reversal;
    reversal = {};
    const Traced traced = trace(presence);
    for (const int id : traced.carried)
        reversal.leaving.push_back(id >= 0);
    reversal.isSteady = reversal.leaving == presence.carried;

    Recurrence roles{.perTrip = m_saved, .fixed = m_kept, .isReversed = true};
    appendPresent(traced.arrivingEmitted, roles.perTrip);
    appendPresent(traced.arrivingCarried, reversal.isSteady ? roles.carried : roles.fixed);
    appendPresent(traced.lookups, roles.stacked, &reversal.lookups);
    appendPresent(traced.carried, reversal.isSteady ? roles.next : roles.stacked);
    appendPresent(traced.captures, roles.summed, &reversal.captures);
    reversal.plan = std::make_unique<LoopPlan>(m_trip.trace, roles, m_device);
    return reversal;
}

} // namespace backstep
