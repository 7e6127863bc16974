#include "core/diagnosis/ReplayCheck.h"

#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/Wording.h"
#include "core/ops/Recorded.h"
#include "core/tensor/Statistics.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace backstep {
namespace {

/// What a replay has computed.
struct ReplayNumbers {
    std::optional<double> loss;
    /// Norms over all elements, by the name of the input. One that was not asked for is absent.
    std::map<std::string, double> gradientNorms;

    bool isFinite() const
    {
        return std::isfinite(loss.value_or(0)) &&
               std::ranges::all_of(gradientNorms, [](const auto& entry) { return std::isfinite(entry.second); });
    }
};

struct Departure {
    std::string difference;
    /// The framework met a NaN, an Inf or an exception, and the replay did not.
    bool hidesFault = false;
    /// The first value that differs, if it is known.
    std::optional<RecordedRun::CheckedValue> firstValue;
    std::string whereTheyPart;
};

/// Numbers below `floor` count as rounding noise of that size.
bool agreesWithRecorded(double replayed, double recorded, double tolerance, double floor)
{
    if (!std::isfinite(replayed) || !std::isfinite(recorded))
        return std::isfinite(replayed) == std::isfinite(recorded);
    return std::abs(replayed - recorded) <= tolerance * std::max({std::abs(replayed), std::abs(recorded), floor});
}

constexpr double smallestTellingValue = 1e-2;

double sumOfAll(const Tensor& tensor)
{
    const std::vector<double> elements = tensor.toDoubles();
    return std::accumulate(elements.begin(), elements.end(), 0.0);
}

std::optional<Departure> compareWithRecorded(const RecordedRun& recorded, const ReplayNumbers& replay)
{
    if (!recorded.exception.empty())
        return Departure{fmt::format("The recorded step raised {}, and the replay goes on", recorded.exception), true};
    std::vector<Departure> departures;
    const auto add = [&](const std::string& what, double replayed, double expected) {
        departures.push_back({fmt::format("{} was {} in the recorded step, and is {} in the replay", what,
                                          wording::number(expected), wording::number(replayed)),
                              !std::isfinite(expected) && replay.isFinite()});
    };
    if (recorded.loss && replay.loss &&
        !agreesWithRecorded(*replay.loss, *recorded.loss, recorded.tolerance, smallestTellingValue))
        add("The loss", *replay.loss, *recorded.loss);
    double largest = 0;
    for (const RecordedRun::Gradient& gradient : recorded.gradients)
        largest = std::isfinite(gradient.norm) ? std::max(largest, gradient.norm) : largest;
    // The backward pass meets the last parameters first.
    for (auto gradient = recorded.gradients.rbegin(); gradient != recorded.gradients.rend(); ++gradient) {
        const auto found = replay.gradientNorms.find(gradient->name);
        // The recorder's sum of squares may overflow where every element is finite.
        if (found == replay.gradientNorms.end() ||
            (gradient->isFinite && !std::isfinite(gradient->norm) && std::isfinite(found->second)))
            continue;
        const double expected = gradient->isFinite || !std::isfinite(gradient->norm) ? gradient->norm : std::nan("");
        if (!agreesWithRecorded(found->second, expected, 2 * recorded.tolerance, smallestTellingValue * largest))
            add("The norm of the gradient of " + gradient->name, found->second, expected);
    }
    if (departures.empty())
        return std::nullopt;
    const auto hiding = std::ranges::find_if(departures, &Departure::hidesFault);
    return hiding == departures.end() ? departures.front() : *hiding;
}

void findWhereTheyPart(const RecordedRun& recorded, const std::shared_ptr<Device>& device, Departure& departure)
{
    if (!recorded.probe || !recorded.exception.empty())
        return;
    RecordedRun::Probe probe = recorded.probe();
    if (probe.values.empty())
        return;
    const NamedTensors norms = Executable(std::move(probe.graph), device, {}, Precision::Exact).run({});
    constexpr double largestSummable = 1e19;
    for (std::size_t index = 0; index < norms.size(); ++index) {
        const RecordedRun::CheckedValue& value = probe.values[index];
        const double norm = norms[index].tensor.item();
        const bool hasOverflowed = std::isinf(value.norm) && norm > largestSummable;
        if (hasOverflowed || agreesWithRecorded(norm, value.norm, recorded.tolerance, smallestTellingValue))
            continue;
        departure.firstValue = value;
        departure.whereTheyPart =
            fmt::format(" They first part at {}, where the result of {} had the norm {} and now has {}.", value.place,
                        value.provenance.sourceOp, wording::number(value.norm), wording::number(norm));
        return;
    }
    departure.whereTheyPart = " Every variable of the forward pass agrees, so they part after the last of those.";
}

std::optional<Departure> findDeparture(const RecordedRun& recorded, const ReplayNumbers& replay,
                                       const std::shared_ptr<Device>& device)
{
    std::optional<Departure> departure = compareWithRecorded(recorded, replay);
    if (departure)
        findWhereTheyPart(recorded, device, *departure);
    return departure;
}

ReplayNumbers numbersAtEnd(Debuggee& debuggee)
{
    const Program& program = debuggee.program();
    ReplayNumbers numbers;
    debuggee.seek(Position::end());
    if (program.loss() != noSlot) {
        const Datum loss = debuggee.value(program.loss());
        if (const auto* tensor = std::get_if<Tensor>(&loss); tensor && !isComplex(tensor->dtype()))
            numbers.loss = sumOfAll(debuggee.engine().device().download(*tensor));
    }
    for (const Slot slot : program.withRespectTo())
        numbers.gradientNorms[program.slot(slot).value->name()] =
            debuggee.summarize({debuggee.gradient(slot)}).front().value_or(Summary()).fullNorm();
    return numbers;
}

Finding findingOfDeparture(const Graph& graph, const Departure& departure, const Position& position)
{
    Finding finding{.kind = Finding::Kind::NotReproduced,
                    .mechanism = "departure",
                    .position = position,
                    .title = departure.hidesFault ? "The recorded fault is not reproduced"
                                                  : "The replay differs from the recorded step",
                    .cause = departure.difference + '.' + departure.whereTheyPart};
    forEachNode(*graph.root(), [&](const Node& node) {
        if (departure.firstValue && !finding.node && node.provenance() == departure.firstValue->provenance &&
            node.op() != op::Constant)
            finding.node = node.id();
    });
    return finding;
}

} // namespace

const RecordedRun* recordedRunFor(const Graph& graph, const NamedTensors& inputs, const RunOptions& options,
                                  Device& device)
{
    const auto isAsStored = [&](const NamedTensor& input) {
        const Value* value = graph.findValue(input.name);
        return value && value->stored() &&
               (value->stored()->tensor.buffer() == input.tensor.buffer() ||
                sameBits(value->stored()->tensor, device.download(input.tensor)));
    };
    const RecordedRun* recorded = recordedRunOf(graph);
    if (!recorded || !std::ranges::all_of(inputs, isAsStored)) {
        requireNoUnguardedReplay(graph, "once the model or its inputs have changed");
        return nullptr;
    }
    return options.loss.empty() && options.lossScale == 1 ? recorded : nullptr;
}

std::optional<std::string> describeDeparture(const RecordedRun& recorded, const Executable::Gradients& result,
                                             const std::shared_ptr<Device>& device)
{
    ReplayNumbers numbers{sumOfAll(result.loss.tensor)};
    for (const auto& [name, gradient] : result.gradients)
        numbers.gradientNorms[name] = summarizeOnHost(gradient).fullNorm();
    const std::optional<Departure> departure = findDeparture(recorded, numbers, device);
    return departure ? std::optional(departure->difference + '.' + departure->whereTheyPart) : std::nullopt;
}

void checkReplay(Session& session, Diagnosis& diagnosis)
{
    const Session::Internals& internals = session.internals();
    if (!internals.cautions.empty()) {
        diagnosis.notes.push_back({.kind = Finding::Kind::NotReproduced,
                                   .mechanism = "recorded_decisions",
                                   .title = "The replay follows the recorded decisions",
                                   .cause = fmt::format("{}.", fmt::join(internals.cautions, "; "))});
    }
    if (!internals.whatIfs.empty()) {
        requireNoUnguardedReplay(session.graph(), "under a what-if");
        return;
    }
    const RecordedRun* recorded =
        recordedRunFor(session.graph(), internals.setup.inputs, internals.options, *internals.device);
    if (!recorded)
        return;
    excursion(session, [&](Debuggee& debuggee) {
        const std::optional<Run::Failure> failure = debuggee.run().failure();
        // A replay that stops has a finding of its own.
        if (failure && (failure->node || recorded->exception.empty()))
            return;
        const ReplayNumbers numbers = failure ? ReplayNumbers() : numbersAtEnd(debuggee);
        if (const std::optional<Departure> departure = findDeparture(*recorded, numbers, internals.device)) {
            std::vector<Finding>& list = departure->hidesFault ? diagnosis.findings : diagnosis.notes;
            list.insert(list.begin(), findingOfDeparture(session.graph(), *departure, debuggee.position()));
        }
    });
}

} // namespace backstep
