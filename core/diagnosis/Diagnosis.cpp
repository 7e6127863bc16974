#include "core/diagnosis/Diagnosis.h"

#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/DataRows.h"
#include "core/diagnosis/Merging.h"
#include "core/diagnosis/ReplayCheck.h"
#include "core/diagnosis/causes/Causes.h"
#include "core/diagnosis/detectors/Detectors.h"
#include "core/diagnosis/detectors/StallWatcher.h"
#include "core/diagnosis/leaks/Promises.h"
#include "core/diagnosis/remedies/Advice.h"
#include "core/diagnosis/remedies/Trials.h"
#include "core/diagnosis/search/Origins.h"
#include "core/diagnosis/survey/Survey.h"
#include "core/ops/Recorded.h"
#include "core/runtime/PollScope.h"

namespace backstep {
namespace {

constexpr const char* notReached = "the diagnosis did not get that far";

struct Detector {
    void (*run)(Examination&);
    /// What it looks for.
    std::vector<Finding::Kind> kinds;
    /// For the line of progress.
    std::string_view stage;
    bool needsGradients = true;
};

/// In the order in which they run. A later one sees what earlier ones have found.
const std::vector<Detector>& detectors()
{
    using enum Finding::Kind;
    static const std::vector<Detector> table{
        {findNonFinite, {NonFinite}, "following NaN and Inf to their origins", false},
        {findLeaks, {Leak}, "looking for leaks between positions", false},
        {findBroadcasts, {Broadcast}, "checking the shapes in the loss"},
        {findDoubleActivations, {DoubleActivation}, "checking what the loss is given"},
        {findSpikes, {Spike}, "looking for spikes in the gradient"},
        {findCauses, {}, "following operands back to their causes", false},
        {findTrends, {Exploding, Vanishing}, "following gradients over the trips"},
        {findDepthTrends, {Exploding, Vanishing}, "following gradients over the layers"},
        {findLostPrecision, {Precision}, "comparing the results with float64", false},
        {findZeroGradients, {ZeroGradient}, "looking for gradients that are zero"},
        {findDisconnections, {Disconnected}, "looking for parameters that are cut off"},
    };
    return table;
}

void announce(const Examination& examination, std::string_view stage)
{
    if (examination.options().stageHandler)
        examination.options().stageHandler(stage);
}

void noteChecks(const Examination& examination, const Detector& detector, const std::string& whyNot)
{
    for (const Finding::Kind kind : detector.kinds)
        examination.skip(kind, whyNot);
}

void runDetectors(Examination& examination, bool hasGradients)
{
    Debuggee& debuggee = examination.debuggee();
    const Position end = debuggee.position();
    for (const Detector& detector : detectors()) {
        if (detector.needsGradients && !hasGradients) {
            noteChecks(examination, detector, "the model has no gradient");
            continue;
        }
        announce(examination, detector.stage);
        debuggee.seek(end);
        noteChecks(examination, detector, "");
        try {
            detector.run(examination);
        } catch (const Interrupted&) {
            noteChecks(examination, detector, notReached);
            throw;
        }
    }
}

void examine(Examination& examination)
{
    Debuggee& debuggee = examination.debuggee();
    // A mistyped name is refused before the run.
    for (const AxisPromise& promise : examination.options().promises)
        cutFor(debuggee, promise);
    for (const Detector& detector : detectors())
        noteChecks(examination, detector, notReached);
    announce(examination, "running the model");
    StallWatcher watcher(debuggee);
    examination.shared<Survey>().run(&watcher);

    const std::optional<Run::Failure> failure = debuggee.run().failure();
    const Node* stopper = failure ? failure->node : nullptr;
    std::vector<Finding>& findings = examination.diagnosis().findings;
    examination.diagnosis().checks.push_back({Finding::Kind::Runaway});
    if (watcher.stalled() || (failure && failure->isRunaway))
        findings = describeRunaway(debuggee, watcher.stalled());
    // A recording that cannot go on from other operands says nothing about the model.
    else if (stopper && failure->fault && stopper->op() != op::Replayed && stopper->op() != op::Decision)
        findings = describeFailure(debuggee, *failure);
    else if (stopper)
        throw Error(failure->message);
    // A model whose loss is no float has no backward pass, but its outputs can still be NaN.
    else
        runDetectors(examination, !failure);
}

void explain(Examination& examination)
{
    mergeCopies(examination.session().graph(), examination.diagnosis().findings);
    mergeCopies(examination.session().graph(), examination.diagnosis().notes);
    announce(examination, "trying remedies");
    tryRemedies(examination);
    // Each effect of a cause may need an edit of its own.
    if (!examination.options().triesEveryEdit)
        mergeByCause(examination.diagnosis().findings);
}

} // namespace

std::string_view kindName(Finding::Kind kind)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"nonfinite", "failure", "runaway", "leak", "precision", "broadcast", "double_activation", "spike", "exploding",
         "zero_gradient", "vanishing", "disconnected", "not_reproduced"});
    return names.at(static_cast<std::size_t>(kind));
}

Diagnosis diagnose(Session& session, const DiagnosisOptions& options)
{
    Diagnosis diagnosis;
    // Experiments are whole runs, which the session's progress handler must be able to stop too.
    const PollScope pollScope([&session, outer = PollScope::current()] {
        session.internals().poll();
        if (outer)
            outer();
    });
    try {
        excursion(session, [&](Debuggee& debuggee) {
            Examination examination(session, debuggee, options, diagnosis);
            examine(examination);
            if (options.explains)
                explain(examination);
            checkReplay(session, diagnosis);
        });
    } catch (const Interrupted&) {
        if (!options.outlivesInterruption)
            throw;
        diagnosis.wasInterrupted = true;
    }
    advise(session.graph(), diagnosis);
    nameDataRows(session, diagnosis.findings);
    diagnosis.madeUpInputs = session.internals().madeUpInputs;
    return diagnosis;
}

std::vector<Finding> findOrigins(Session& session, ValueId value, Pass pass)
{
    // These fail with the reason if the value is out of scope or not computed yet.
    pass == Pass::Forward ? session.value(value) : session.gradient(value);
    std::vector<Finding> findings;
    excursion(session, [&](Debuggee& debuggee) {
        const Value& asked = *session.graph().value(value);
        Origins origins(debuggee);
        origins.ask(debuggee.program().slotOf(asked), pass, (pass == Pass::Forward ? "" : "grad ") + asked.name());
        findings = origins.search();
    });
    for (Finding& finding : findings)
        advise(session.graph(), finding);
    nameDataRows(session, findings);
    return findings;
}

} // namespace backstep
