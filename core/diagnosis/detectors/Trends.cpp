#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/Dependence.h"
#include "core/diagnosis/Wording.h"

#include <cmath>

namespace backstep {
namespace {

struct Candidate {
    Slot slot = 0;
    Trend trend;
    bool isSolver = false;
};

/// The norm of what the body adds to a carried value on one trip. NaN if it changes shape.
double changeOnTrip(Debuggee& debuggee, Slot slot, Dims trips, std::int64_t trip)
{
    const Value& value = *debuggee.program().slot(slot).value;
    const Program::BlockInfo& body = debuggee.program().block(debuggee.program().slot(slot).block);
    trips.back() = trip;
    debuggee.seek(positionAfter(*body.block->returnNode(), trips, Pass::Forward));
    const Datum before = debuggee.engine().download(debuggee.value(slot));
    const Datum after = debuggee.engine().download(debuggee.value(body.outputs[value.position()]));
    if (std::get<Tensor>(before).sizes() != std::get<Tensor>(after).sizes())
        return std::numeric_limits<double>::quiet_NaN();
    const std::vector<double> from = std::get<Tensor>(before).toDoubles();
    const std::vector<double> to = std::get<Tensor>(after).toDoubles();
    double norm = 0;
    for (std::size_t index = 0; index < from.size(); ++index)
        norm = std::hypot(norm, to[index] - from[index]);
    return norm;
}

/// The gradient of a converging solver vanishes by design. Such a loop is recognised by its shrinking updates.
bool settles(Debuggee& debuggee, Slot slot, const Trend& trend)
{
    constexpr double settling = 1e-3;
    constexpr std::int64_t firstTrips = 3;
    const Node& param = *debuggee.program().slot(slot).value->node();
    debuggee.seek(positionAfter(param, trend.from.trips, Pass::Backward));
    const Machine& machine = debuggee.machine();
    const std::int64_t count = machine.execution(debuggee.program().ownerOf(machine.block())).trips;
    double early = changeOnTrip(debuggee, slot, trend.to.trips.vec(), trend.to.trips.back());
    for (std::int64_t trip = 0; trip < std::min(firstTrips, count - 1); ++trip)
        early = std::max(early, changeOnTrip(debuggee, slot, trend.to.trips.vec(), trip));
    return changeOnTrip(debuggee, slot, trend.to.trips.vec(), count - 1) <= settling * early;
}

std::vector<std::string> gradientsBehind(const Program& program, const Dependence& dependence, Slot slot)
{
    const std::vector<bool> feeds =
        dependence.upstreamOf(slot, [](const Dependence::Edge& edge) { return edge.isSmooth && !edge.readsOnlyType; });
    std::vector<std::string> names;
    for (const Slot source : program.withRespectTo()) {
        if (feeds[source])
            names.push_back("grad " + program.slot(source).value->name());
    }
    return names;
}

Finding describe(const Program& program, const Dependence& dependence, const Candidate& candidate)
{
    const Value& value = *program.slot(candidate.slot).value;
    const Node& loop = *value.node()->block()->owner();
    const Trend& trend = candidate.trend;
    const bool grows = trend.decades() > 0;
    Finding finding{
        .kind = grows ? Finding::Kind::Exploding : Finding::Kind::Vanishing,
        .position = positionAfter(*value.node(), trend.to.trips, Pass::Backward),
        .node = loop.id(),
        .value = value.id(),
        .title = fmt::format("The gradient of {} {} in {}", value.name(), grows ? "explodes" : "vanishes", loop.name()),
        .cause = fmt::format("Its norm {} from {:.3g} at trip {} to {:.3g} at trip {}: {:.1f} decades, a factor of "
                             "{:.4g} per trip.",
                             grows ? "grows" : "falls", trend.from.norm, trend.from.trips.back(), trend.to.norm,
                             trend.to.trips.back(), std::abs(trend.decades()), trend.ratePerTrip()),
        .reaches = gradientsBehind(program, dependence, candidate.slot),
        .ratePerTrip = trend.ratePerTrip()};
    if (candidate.isSolver)
        finding.cause += " The value itself settles, as in a solver, which is meant to forget its start.";
    return finding;
}

} // namespace

void findTrends(Examination& examination)
{
    Debuggee& debuggee = examination.debuggee();
    Diagnosis& diagnosis = examination.diagnosis();
    const Program& program = debuggee.program();
    // By whether it vanishes, then by loop body.
    std::map<std::pair<bool, int>, Candidate> strongest;
    const auto offer = [&](const Candidate& candidate) {
        const auto weight = [](const Candidate& other) {
            return std::pair(!other.isSolver, std::abs(other.trend.decades()));
        };
        const std::pair key(candidate.trend.decades() < 0, program.slot(candidate.slot).block);
        Candidate& held = strongest.try_emplace(key, candidate).first->second;
        if (weight(candidate) > weight(held))
            held = candidate;
    };
    for (auto [slot, tracker] : std::map(debuggee.recorder().trends())) {
        tracker.endExecution();
        if (const std::optional<Trend>& growth = tracker.growth())
            offer({slot, *growth});
        if (const std::optional<Trend>& decay = tracker.decay())
            offer({slot, *decay, settles(debuggee, slot, *decay)});
    }
    const Dependence dependence(program);
    for (const auto& [key, candidate] : strongest)
        (candidate.isSolver ? diagnosis.notes : diagnosis.findings).push_back(describe(program, dependence, candidate));
}

} // namespace backstep
