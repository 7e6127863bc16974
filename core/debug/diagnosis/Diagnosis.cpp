#include "core/debug/diagnosis/Diagnosis.h"

#include "core/debug/diagnosis/Disconnections.h"
#include "core/debug/diagnosis/Failures.h"
#include "core/debug/diagnosis/Origins.h"
#include "core/debug/diagnosis/ReplayCheck.h"
#include "core/debug/diagnosis/StallWatcher.h"
#include "core/debug/diagnosis/TrendFindings.h"
#include "core/debug/session/SessionInternals.h"
#include "core/ops/Recorded.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// "time = 0.5, h has norm 2.3"
std::string describeCarried(Debuggee& debuggee, const Program::BlockInfo& body)
{
    std::vector<std::string> parts;
    for (std::size_t position = 0; position < body.inputs.size(); ++position) {
        const std::string& name = debuggee.program().slot(body.inputs[position]).value->name();
        const Datum datum = debuggee.value(debuggee.machine().block().inputs[position]);
        const auto* tensor = std::get_if<Tensor>(&datum);
        if (tensor && tensor->count() == 1)
            parts.push_back(
                fmt::format("{} = {}", name, wording::number(debuggee.engine().device().download(*tensor).item())));
        else if (const std::optional<Summary> summary = debuggee.summarize({datum}).front())
            parts.push_back(fmt::format("{} has norm {}", name, wording::number(summary->fullNorm())));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

/// The debuggee is in the loop's predicate, past the limit, or at the start of its body, stalled.
std::vector<Finding> describeRunaway(Debuggee& debuggee, const std::optional<std::vector<Slot>>& stalled)
{
    const Program& program = debuggee.program();
    const Program::NodeInfo& loop = program.ownerOf(debuggee.machine().block());
    const std::int64_t trip = debuggee.position().levels.back().trip;
    Finding runaway{.kind = Finding::Kind::Runaway, .position = debuggee.position(), .node = loop.node->id()};
    if (stalled && !stalled->empty()) {
        std::vector<std::string> names;
        for (const Slot slot : *stalled)
            names.push_back(program.slot(slot).value->name());
        runaway.title = fmt::format("The loop {} never ends", loop.node->name());
        runaway.cause = fmt::format("By trip {}, all that its predicate depends on has stopped changing ({}).", trip,
                                    fmt::join(names, ", "));
        runaway.remedy = "Put a floor under the step, stop when it is no longer finite, and bound the number of trips.";
    } else {
        runaway.title =
            fmt::format("The loop {} runs past {} trips", loop.node->name(), debuggee.engine().options().maxTrips);
        runaway.cause = stalled ? fmt::format("At trip {}, nothing can end it within the limit.", trip)
                                : "Its predicate still holds.";
        runaway.remedy =
            "Loosen its stopping test or bound its trips; if it is meant to run so long, raise --max-trips.";
    }
    runaway.cause +=
        fmt::format(" Its carried values: {}.", describeCarried(debuggee, program.block(loop.blocks.back())));

    Origins origins(debuggee);
    for (const Slot slot : debuggee.machine().block().inputs)
        origins.ask(slot, Pass::Forward, program.slot(slot).value->name());
    std::vector<Finding> findings = origins.search();
    findings.insert(findings.begin(), std::move(runaway));
    return findings;
}

/// Whether a frozen parameter is really never trained. Importers freeze every scalar, and a model that was saved for
/// inference is frozen whole, so neither shows it. An exponent is hardly ever trained, and has a NaN gradient at every
/// negative base.
bool isMeantToStayFixed(const Value& input, bool isAllFrozen)
{
    const auto isExponent = [](const Use& use) {
        return definitionOf(*use.user).domain == Domain::PowerBase && use.position == 1;
    };
    return input.isFrozen() &&
           ((input.stored()->tensor.rank() > 0 && !isAllFrozen) || std::ranges::any_of(input.uses(), isExponent));
}

Finding noteOnUnusedGradient(const Debuggee& debuggee, const Value& parameter)
{
    return {.position = debuggee.position(),
            .value = parameter.id(),
            .title = fmt::format("The gradient of the frozen parameter {} is not finite", parameter.name()),
            .cause = "Training does not use it.",
            .remedy = "If it is meant to learn, unfreeze it, or ask the debugger for the origin of its gradient."};
}

Diagnosis findNonFinite(Debuggee& debuggee)
{
    const Program& program = debuggee.program();
    Diagnosis diagnosis;
    Origins origins(debuggee);
    std::vector<Slot> results = program.block(0).outputs;
    if (program.loss() != noSlot && std::ranges::count(results, program.loss()) == 0)
        results.push_back(program.loss());
    for (const Slot slot : results)
        origins.ask(slot, Pass::Forward, program.slot(slot).value->name());
    const bool isAllFrozen =
        std::ranges::all_of(program.withRespectTo(), [&](Slot slot) { return program.slot(slot).value->isFrozen(); });
    for (const Slot slot : program.withRespectTo()) {
        const Value& input = *program.slot(slot).value;
        if (!isMeantToStayFixed(input, isAllFrozen))
            origins.ask(slot, Pass::Backward, "grad " + input.name());
        else if (!debuggee.summarize({debuggee.gradient(slot)}).front().value_or(Summary()).isFinite())
            diagnosis.notes.push_back(noteOnUnusedGradient(debuggee, input));
    }
    diagnosis.findings = origins.search();
    // A true fault spoils these gradients too, and a note on each would bury it.
    if (!diagnosis.findings.empty())
        diagnosis.notes.clear();
    return diagnosis;
}

Diagnosis diagnoseRun(Debuggee& debuggee)
{
    StallWatcher watcher(debuggee);
    debuggee.seek(debuggee.recorder().frontier());
    debuggee.runOn(Position::end(), &watcher);
    const std::optional<Run::Failure>& failure = debuggee.run().failure();
    if (watcher.stalled() || (failure && failure->isRunaway))
        return {describeRunaway(debuggee, watcher.stalled())};
    // A recording that cannot go on from other operands says nothing about the model.
    if (failure && failure->node && failure->fault && failure->node->op() != op::Replayed &&
        failure->node->op() != op::Decision)
        return {describeFailure(debuggee, Run::Failure(*failure))};
    // A model whose loss is no float has no backward pass, but its outputs can still be NaN.
    if (failure && failure->node)
        throw Error(failure->message);

    Diagnosis diagnosis = findNonFinite(debuggee);
    if (!failure) {
        findTrends(debuggee, diagnosis);
        debuggee.seek(Position::end());
        findDisconnections(debuggee, diagnosis);
    }
    return diagnosis;
}

} // namespace

std::string_view kindName(Finding::Kind kind)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"nonfinite", "failure", "runaway", "exploding", "vanishing", "disconnected", "not_reproduced"});
    return names.at(static_cast<std::size_t>(kind));
}

Diagnosis diagnose(Session& session)
{
    Diagnosis diagnosis;
    excursion(session, [&](Debuggee& debuggee) { diagnosis = diagnoseRun(debuggee); });
    checkReplay(session, diagnosis);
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
    return findings;
}

} // namespace backstep
