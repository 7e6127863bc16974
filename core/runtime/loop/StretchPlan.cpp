// The forward pass of a stretch. Its activation holds the saved rows, the kept values, where each written value
// was written, and for each lookup the positions and the list's length.

#include "core/runtime/loop/StretchPlan.h"

#include "core/base/OutOfMemory.h"
#include "core/primitives/Checks.h"

#include <bit>

namespace backstep {
namespace {

/// Rows of this size are still in the last cache when the stage after the loop reads them.
constexpr std::size_t mostStretchBytes = std::size_t{16} << 20;
constexpr std::int64_t mostStretchTrips = 16384;
/// Of the budget for history.
constexpr std::size_t stretchesPerBudget = 8;

} // namespace

StretchPlan::StretchPlan(const Machine& machine, const std::vector<Datum>& carried)
    : m_engine(machine.engine()),
      m_trip(TripTrace::of(machine, carried)),
      m_predictor(*m_trip, m_engine.device().host()),
      m_mostBytes(static_cast<std::int64_t>(std::min(mostStretchBytes, m_engine.memoryBudget() / stretchesPerBudget)))
{
    const Program& program = m_engine.program();
    const Program::NodeInfo& loop = program.ownerOf(machine.block());
    for (int position = 0; position < countOf(carried); ++position) {
        const TripTrace::Carried& value = m_trip->carried[position];
        if (value.role == TripTrace::Role::Looping) {
            m_roles.carried.push_back(value.input);
            m_roles.next.push_back(value.next);
        } else if (value.role == TripTrace::Role::Counter) {
            m_roles.perTrip.push_back(value.input);
        } else if (value.role == TripTrace::Role::Fixed) {
            m_roles.fixed.push_back(value.input);
        } else if (value.role == TripTrace::Role::Written) {
            m_writers.try_emplace(position, m_trip->trace, value.write, m_engine.device());
        }
        m_roles.stacked.insert(m_roles.stacked.end(), value.emitted.begin(), value.emitted.end());
    }
    std::ranges::transform(m_trip->lookups, std::back_inserter(m_roles.perTrip), &TripTrace::Lookup::input);
    std::ranges::transform(m_trip->keys, std::back_inserter(m_roles.perTrip), &TripTrace::Key::input);
    std::ranges::transform(m_trip->captures, std::back_inserter(m_roles.fixed), &TripTrace::Capture::input);
    m_roles.condition = m_trip->condition;
    // Asking for their rows makes every trip compute them. Nothing reads those rows.
    std::ranges::copy(guardsOf(m_trip->trace), std::back_inserter(m_roles.stacked));

    if (m_engine.differentiates() && loop.isDifferentiated) {
        m_gradient = std::make_unique<TripGradient>(*m_trip, program, loop, m_engine.device());
        m_roles.stacked.insert(m_roles.stacked.end(), m_gradient->saved().begin(), m_gradient->saved().end());
    }
    m_plan = std::make_unique<LoopPlan>(m_trip->trace, m_roles, m_engine.device());
    if (m_plan->stages().copiesLargeTensors())
        throw NoStretch("it reads or writes small parts of a large carried value");
}

std::int64_t StretchPlan::longestStretch(const LoopPlan& plan) const
{
    return std::clamp<std::int64_t>(m_mostBytes / (plan.stages().bytesPerTrip() + 1), 1, mostStretchTrips);
}

std::int64_t StretchPlan::workPerTrip() const
{
    constexpr std::int64_t perTrip = 512;
    return perTrip + 2 * m_plan->stages().bytesPerTrip();
}

const LoopPlan* StretchPlan::latestPlan(Pass pass) const
{
    if (pass == Pass::Forward)
        return m_plan.get();
    return m_gradient && m_gradient->latest() ? m_gradient->latest()->plan.get() : nullptr;
}

TripPredictor::Prediction StretchPlan::lookAhead(const Machine& machine, const std::vector<Datum>& carried)
{
    const std::int64_t trip = machine.position().levels.back().trip;
    std::int64_t limit = std::min(longestStretch(*m_plan), m_engine.options().maxTrips - trip);
    // A device may make all the trips before it looks at the condition, so at most half of them are in vain.
    constexpr std::uint64_t firstGuess = 8;
    if (m_roles.condition >= 0)
        limit = std::min<std::int64_t>(limit, std::max(firstGuess, std::bit_floor(static_cast<std::uint64_t>(trip))));
    TripPredictor::Prediction prediction = m_predictor.lookAhead(machine, carried, limit);

    // Each length has plans of its own, and an inner loop may have another length every time.
    constexpr int significantBits = 4;
    const int spareBits =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(prediction.trips))) - significantBits;
    if (machine.block().loopDepth > 1 && spareBits > 0)
        prediction.trips = prediction.trips >> spareBits << spareBits;
    return prediction;
}

LoopPlan::Arguments StretchPlan::argumentsFor(const Machine& machine, const TripPredictor::Prediction& prediction,
                                              const std::vector<Datum>& carried)
{
    LoopPlan::Arguments arguments;
    for (int position = 0; position < countOf(carried); ++position) {
        const TripTrace::Role role = m_trip->carried[position].role;
        if (role == TripTrace::Role::Looping)
            arguments.carried.push_back(std::get<Tensor>(carried[position]));
        else if (role == TripTrace::Role::Counter)
            arguments.perTrip.push_back(m_engine.place(prediction.rows[position].sliced(0, 0, prediction.trips)));
        else if (role == TripTrace::Role::Fixed)
            arguments.fixed.push_back(std::get<Tensor>(carried[position]));
    }
    for (int index = 0; index < countOf(m_trip->lookups); ++index) {
        const auto& list = std::get<TensorList>(machine.value(m_trip->lookups[index].list));
        TensorList elements;
        for (const std::int64_t position : prediction.positions[index].sliced(0, 0, prediction.trips).toInts())
            elements.append(list[position]);
        arguments.perTrip.push_back(stackRows(m_engine, elements));
    }
    for (const TripTrace::Key& key : m_trip->keys) {
        Dims trips = machine.trips();
        Dims keys;
        for (; std::ssize(keys) < prediction.trips; ++trips.back())
            keys.push_back(machine.randomKey(*key.node, trips));
        arguments.perTrip.push_back(m_engine.place(Tensor::fromInts(DType::Int64, {prediction.trips}, keys)));
    }
    for (const TripTrace::Capture& capture : m_trip->captures)
        arguments.fixed.push_back(std::get<Tensor>(machine.value(capture.slot)));
    return arguments;
}

std::optional<Activation> StretchPlan::forward(const Machine& machine, const TripPredictor::Prediction& prediction,
                                               std::vector<Datum>& carried)
{
    LoopPlan::Arguments arguments = argumentsFor(machine, prediction, carried);
    const std::vector<Tensor> fixed = arguments.fixed;
    LoopPlan::Results results;
    m_engine.device().checkFaults();
    try {
        results = m_plan->run(std::move(arguments), prediction.trips);
        m_engine.device().checkFaults();
    } catch (const OutOfMemory&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }

    Activation activation{.stretch = this, .trips = results.trips};
    if (m_gradient) {
        activation.values.assign(results.stacked.end() - countOf(m_gradient->saved()), results.stacked.end());
        for (const int id : m_gradient->kept())
            activation.values.emplace_back(fixed[std::ranges::find(m_roles.fixed, id) - m_roles.fixed.begin()]);
        for (const auto& [position, writer] : m_writers)
            activation.values.emplace_back(prediction.rows[position].sliced(0, 0, results.trips));
        for (int index = 0; index < countOf(m_trip->lookups); ++index) {
            activation.values.emplace_back(prediction.positions[index]);
            const auto& list = std::get<TensorList>(machine.value(m_trip->lookups[index].list));
            activation.values.emplace_back(TensorList::undefined(list.size()));
        }
    }
    advance(carried, prediction, results);
    return activation;
}

void StretchPlan::advance(std::vector<Datum>& carried, const TripPredictor::Prediction& prediction,
                          LoopPlan::Results& results)
{
    // In a buffer of its own, which is what makes it a host value.
    const auto hostRow = [](const Tensor& rows, std::int64_t row) {
        const Tensor view = rows.selected(0, row);
        return Tensor::fromInts(view.dtype(), view.sizes().vec(), view.toInts());
    };
    auto looping = results.carried.begin();
    auto emitted = results.stacked.begin();
    for (int position = 0; position < countOf(carried); ++position) {
        const TripTrace::Carried& value = m_trip->carried[position];
        const Tensor& rows = prediction.rows[position];
        Datum& datum = carried[position];
        switch (value.role) {
        case TripTrace::Role::Looping: datum = std::move(*looping++); break;
        case TripTrace::Role::Fixed: break;
        case TripTrace::Role::Counter: datum = hostRow(rows, results.trips); break;
        case TripTrace::Role::Scheduled: datum = hostRow(rows, results.trips - 1); break;
        case TripTrace::Role::Written:
            datum = m_writers.at(position).write(std::get<Tensor>(std::move(datum)),
                                                 m_engine.place(rows.sliced(0, 0, results.trips)), *emitted++);
            break;
        case TripTrace::Role::Appended: {
            std::vector<std::vector<Tensor>> elements;
            while (elements.size() < value.emitted.size())
                elements.push_back(unstackRows(*emitted++));
            for (std::int64_t trip = 0; trip < results.trips; ++trip) {
                for (std::vector<Tensor>& column : elements)
                    std::get<TensorList>(datum).append(std::move(column[trip]));
            }
        }
        }
    }
}

} // namespace backstep
