#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/survey/Probing.h"
#include "core/diagnosis/survey/Roles.h"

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
    return distanceBetween(std::get<Tensor>(before), std::get<Tensor>(after));
}

/// The gradient of a converging solver vanishes by design. Such a loop is recognised by its shrinking updates.
bool settles(Debuggee& debuggee, Slot slot, const Trend& trend)
{
    constexpr std::int64_t firstTrips = 3;
    const Node& param = *debuggee.program().slot(slot).value->node();
    debuggee.seek(positionAfter(param, trend.from.trips, Pass::Backward));
    const Machine& machine = debuggee.machine();
    const std::int64_t count = machine.execution(debuggee.program().ownerOf(machine.block())).trips;
    double early = changeOnTrip(debuggee, slot, trend.to.trips.vec(), trend.to.trips.back());
    for (std::int64_t trip = 0; trip < std::min(firstTrips, count - 1); ++trip)
        early = std::max(early, changeOnTrip(debuggee, slot, trend.to.trips.vec(), trip));
    return changeOnTrip(debuggee, slot, trend.to.trips.vec(), count - 1) <= settlingShare * early;
}

/// Spikes on a few trips of a loop add up to a growth, which is no fault of its own.
bool hasSpikeInside(const Examination& examination, const Node& loop)
{
    return std::ranges::any_of(examination.diagnosis().findings, [&](const Finding& finding) {
        return finding.kind == Finding::Kind::Spike &&
               std::ranges::count(enclosingLoops(*loop.graph()->node(*finding.node)->block()), &loop) > 0;
    });
}

Finding describe(const Program& program, const Roles& roles, const Candidate& candidate)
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
        .evidence = {{"decades", std::abs(trend.decades())},
                     {"trips", Dims{trend.from.trips.back(), trend.to.trips.back()}},
                     {"gradient_norms", std::vector{trend.from.norm, trend.to.norm}}},
        .reaches = roles.gradientsBehind(candidate.slot),
        .ratePerTrip = trend.ratePerTrip()};
    if (candidate.isSolver)
        finding.cause += settlingRemark;
    else
        finding.mechanism = "trips";
    return finding;
}

} // namespace

void findTrends(Examination& examination)
{
    if (!hasTrainingGradients(examination, {Finding::Kind::Exploding, Finding::Kind::Vanishing}))
        return;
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
        if (const std::optional<Trend>& growth = tracker.growth();
            growth && !hasSpikeInside(examination, *program.slot(slot).value->node()->block()->owner()))
            offer({slot, *growth});
        if (const std::optional<Trend>& decay = tracker.decay())
            offer({slot, *decay, settles(debuggee, slot, *decay)});
    }
    std::vector<Finding> findings;
    std::vector<Finding> notes;
    for (const auto& [key, candidate] : strongest)
        (candidate.isSolver ? notes : findings).push_back(describe(program, examination.shared<Roles>(), candidate));
    // The layers and the directions of one recurrent module are loops of their own.
    addGrouped(diagnosis.findings, std::move(findings), [&](const Finding& first, const Finding& other) {
        const Provenance& provenance = program.graph().node(*first.node)->provenance();
        return first.kind == other.kind && (provenance.line > 0 || !provenance.modulePath.empty()) &&
               areLayerCopies(program.graph(), first.node, other.node);
    });
    addGrouped(diagnosis.notes, std::move(notes), [](const Finding&, const Finding&) { return true; });
}

} // namespace backstep
