#include "core/runtime/loop/TripPredictor.h"

#include "core/jit/loop/Batching.h"

namespace backstep {
namespace {

Tensor counterValues(const Tensor& first, std::int64_t step, std::int64_t trips)
{
    Tensor values = Tensor::uninitialized(DType::Int64, batching::withTrips(trips, first.sizes()));
    auto next = static_cast<std::uint64_t>(first.toInts().front());
    for (std::int64_t& value : values.writable<std::int64_t>())
        value = static_cast<std::int64_t>(std::exchange(next, next + static_cast<std::uint64_t>(step)));
    return first.dtype() == DType::Int64 ? values : values.converted(first.dtype());
}

std::int64_t leadingTrues(const Tensor& flags)
{
    const bool* flag = flags.data<bool>();
    const std::int64_t count = flags.count();
    std::int64_t trues = 0;
    while (trues < count && flag[trues * flags.strides().front()])
        ++trues;
    return trues;
}

/// Counts negative starts from the end, and lowers `trips` to those whose `length` elements lie within `size`.
Dims startsWithin(const Tensor& given, std::int64_t size, std::int64_t length, std::int64_t& trips)
{
    Dims starts = given.sliced(0, 0, trips).toInts();
    for (std::int64_t trip = 0; trip < trips; ++trip) {
        starts[trip] += starts[trip] < 0 ? size : 0;
        if (starts[trip] < 0 || starts[trip] > size - length)
            trips = trip;
    }
    return starts;
}

/// A slice that is overwritten gets no gradient, so a stretch ends before that can happen.
std::int64_t tripsWithoutOverlap(const Dims& starts, std::int64_t length, std::int64_t trips)
{
    for (std::int64_t trip = 1; trip < trips; ++trip) {
        if ((starts[trip] - starts[trip - 1]) * (starts[1] > starts[0] ? 1 : -1) < length)
            return trip;
    }
    return trips;
}

Tensor vectorOf(const Dims& values)
{
    return Tensor::fromInts(DType::Int64, {std::ssize(values)}, values);
}

} // namespace

TripPredictor::TripPredictor(const TripTrace& trip, Device& host) : m_trip(trip)
{
    Recurrence roles{.stacked = {trip.fits, trip.isDue}};
    for (const TripTrace::Carried& value : trip.carried) {
        if (value.role == TripTrace::Role::Counter)
            roles.perTrip.push_back(value.input);
        else if (value.role == TripTrace::Role::Fixed)
            roles.fixed.push_back(value.input);
        else if (value.role == TripTrace::Role::Scheduled)
            roles.stacked.push_back(value.next);
        else if (value.role == TripTrace::Role::Written)
            roles.stacked.push_back(trip.trace[value.write].operands[1]);
    }
    std::ranges::transform(trip.lookups, std::back_inserter(roles.stacked), &TripTrace::Lookup::position);
    const std::vector<bool> isRead = sourcesOf(trip.trace, roles.stacked);
    for (const auto& [slot, input] : trip.captures) {
        if (isRead[input]) {
            m_captures.push_back(slot);
            roles.fixed.push_back(input);
        }
    }
    m_plan = std::make_unique<LoopPlan>(trip.trace, roles, host);
}

TripPredictor::Prediction TripPredictor::lookAhead(const Machine& machine, const std::vector<Datum>& carried,
                                                   std::int64_t limit)
{
    // A short loop should not pay for looking far.
    constexpr std::int64_t nearest = 32;
    constexpr std::int64_t growth = 8;
    for (std::int64_t distance = nearest;; distance *= growth) {
        Prediction prediction = probe(machine, carried, std::min(distance, limit));
        if (prediction.trips < distance || distance >= limit)
            return prediction;
    }
}

TripPredictor::Prediction TripPredictor::probe(const Machine& machine, const std::vector<Datum>& carried,
                                               std::int64_t trips)
{
    Prediction prediction{trips, std::vector<Tensor>(carried.size())};
    LoopPlan::Arguments arguments;
    for (int position = 0; position < countOf(carried); ++position) {
        const TripTrace::Carried& value = m_trip.carried[position];
        if (value.role == TripTrace::Role::Counter) {
            prediction.rows[position] = counterValues(std::get<Tensor>(carried[position]), value.step, trips + 1);
            arguments.perTrip.push_back(prediction.rows[position].sliced(0, 0, trips));
        } else if (value.role == TripTrace::Role::Fixed) {
            arguments.fixed.push_back(std::get<Tensor>(carried[position]));
        }
    }
    for (const Slot slot : m_captures)
        arguments.fixed.push_back(machine.engine().device().download(std::get<Tensor>(machine.value(slot))));
    const std::vector<Tensor> stacked = m_plan->run(std::move(arguments), trips).stacked;

    prediction.trips = std::min(leadingTrues(stacked[0]), leadingTrues(stacked[1]) + 1);
    auto result = stacked.begin() + 2;
    for (int position = 0; position < countOf(carried); ++position) {
        const TripTrace::Carried& value = m_trip.carried[position];
        if (value.role == TripTrace::Role::Scheduled) {
            prediction.rows[position] = *result++;
        } else if (value.role == TripTrace::Role::Written) {
            const prim::Instruction& write = m_trip.trace[value.write];
            const std::int64_t length = m_trip.trace[value.emitted.front()].sizes[write.axis()];
            const Dims starts = startsWithin(*result++, write.sizes[write.axis()], length, prediction.trips);
            prediction.trips = tripsWithoutOverlap(starts, length, prediction.trips);
            prediction.rows[position] = vectorOf(starts);
        }
    }
    for (const TripTrace::Lookup& lookup : m_trip.lookups) {
        const auto& list = std::get<TensorList>(machine.value(lookup.list));
        const prim::Instruction& traced = m_trip.trace[lookup.input];
        const Dims positions = startsWithin(*result++, list.size(), 1, prediction.trips);
        for (std::int64_t trip = 0; trip < prediction.trips; ++trip) {
            const Tensor& element = list[positions[trip]];
            if (element.dtype() != traced.dtype || !element.sizes().equals(traced.sizes))
                prediction.trips = trip;
        }
        prediction.positions.push_back(vectorOf(positions));
    }
    return prediction;
}

} // namespace backstep
