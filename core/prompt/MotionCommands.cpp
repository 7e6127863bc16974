#include "core/debug/report/SourceLines.h"
#include "core/debug/variables/Bindings.h"
#include "core/diagnosis/leaks/Promises.h"
#include "core/prompt/Commands.h"

#include <nlohmann/json.hpp>

namespace backstep::language {
namespace {

std::string_view reasonName(StopReason reason)
{
    switch (reason) {
    case StopReason::Arrived: return "arrived";
    case StopReason::Breakpoint: return "breakpoint";
    case StopReason::Interrupted: return "interrupted";
    case StopReason::Start: return "start";
    case StopReason::End: return "end";
    case StopReason::Failed: return "failed";
    case StopReason::Runaway: break;
    }
    return "runaway";
}

void showPlace(Invocation& call)
{
    const Place place = call.session.place();
    const bool isAtEnd = call.session.position() == Position::end();
    call.text()
        .add(isAtEnd ? "backward: at the end" : place.toString(),
             place.pass == Pass::Forward ? TextStyle::Forward : TextStyle::Backward)
        .add("\n");
    call.json["position"] = toJson(call.graph(), call.session.position(), place.node);
}

void showReason(Invocation& call, const Stop& stop)
{
    std::string problem = stop.message;
    call.json["stop"] = reasonName(stop.reason);
    switch (stop.reason) {
    case StopReason::Breakpoint:
        call.json["breakpoint"] = stop.breakpoint;
        call.text().add(fmt::format("Breakpoint {}, ", stop.breakpoint), TextStyle::Heading);
        if (!problem.empty())
            problem = "the condition cannot be tested here: " + problem;
        break;
    case StopReason::Interrupted: call.text().add("Interrupted, ", TextStyle::Heading); break;
    case StopReason::Arrived:
    case StopReason::Start:
    case StopReason::End: break;
    case StopReason::Failed: call.text().add("Failed, ", TextStyle::Problem); break;
    case StopReason::Runaway: call.text().add("Runaway, ", TextStyle::Problem); break;
    }
    showPlace(call);
    if (!problem.empty()) {
        call.text().add(problem + "\n", TextStyle::Problem);
        call.json["message"] = problem;
    }
}

/// What the last node made: results going forwards, and its operands' gradients going backwards.
const std::vector<Value*>& freshValues(const Place& place)
{
    if (!place.node)
        return place.localPass() == Pass::Forward ? place.block->inputs() : place.block->outputs();
    return place.localPass() == Pass::Forward ? place.node->outputs() : place.node->inputs();
}

void showValues(Invocation& call, std::vector<Value*> values, Pass pass)
{
    // A model's hundreds of parameters would bury the position.
    constexpr std::size_t mostShown = 8;
    std::set<const Value*> seen;
    std::erase_if(values, [&](const Value* value) { return !seen.insert(value).second; });
    call.json["values"] = Json::array();
    for (const Value* value : std::span(values).first(std::min(values.size(), mostShown)))
        showBriefly(call, "values", *value, pass);
    if (values.size() > mostShown)
        call.text().add(fmt::format("  and {} more: 'info locals'\n", values.size() - mostShown), TextStyle::Muted);
}

void showStop(Invocation& call, const Stop& stop)
{
    showReason(call, stop);
    const Place place = call.session.place();
    if (stop.reason == StopReason::Failed && stop.node)
        showValues(call, call.graph().node(*stop.node)->inputs(), Pass::Forward);
    else if (stop.reason == StopReason::End)
        showValues(call, place.pass == Pass::Forward ? place.block->outputs() : place.block->inputs(), place.pass);
    else
        showValues(call, freshValues(place), place.localPass());
    if (!call.session.watches().empty())
        listWatches(call);
}

void showStack(Invocation& call, const Node& node)
{
    call.json["stack"] = stackToJson(node);
    call.text().add("Python's stack, innermost first:\n", TextStyle::Muted);
    for (const SourceLine& frame : stackOf(node)) {
        const std::string_view text = textOfLine(call.graph(), frame.file, frame.line);
        call.text().add("  ").add(std::string(frame.function), text.empty() ? TextStyle::Muted : TextStyle::Name);
        call.text().add(fmt::format(" at {}\n", frame.location()), TextStyle::Muted);
        if (!text.empty())
            call.text().add(fmt::format("      {}\n", text));
    }
}

} // namespace

void move(Invocation& call, Motion motion, Direction direction)
{
    std::int64_t times = call.arguments.atEnd() ? 1 : call.arguments.takeWholeNumber("a number of times");
    call.arguments.expectEnd();
    if (times == 0)
        fail("the number of times must be 1 or more");
    const StopReason usual = motion == Motion::Continue ? StopReason::Breakpoint : StopReason::Arrived;
    Stop stop = call.session.move(motion, direction);
    while (--times > 0 && stop.reason == usual)
        stop = call.session.move(motion, direction);
    showStop(call, stop);
}

void run(Invocation& call)
{
    call.arguments.expectEnd();
    call.session.restart();
    showStop(call, call.session.move(Motion::Continue));
}

void restart(Invocation& call)
{
    call.arguments.expectEnd();
    call.session.restart();
    showStop(call, call.session.lastStop());
}

void goTo(Invocation& call)
{
    const ValueReference reference = parseReference(call.arguments, call.graph());
    call.arguments.expectEnd();
    const Position target = reference.positionIn(call.session);
    const Stop stop = reference.seekIn(call.session);
    if (call.session.position() != target || !(reference.value || reference.isVariable)) {
        showStop(call, stop);
        return;
    }
    showReason(call, stop);
    if (reference.isVariable)
        showBriefly(call, "values", reference);
    else
        showBriefly(call, "values", *reference.value, reference.pass);
    if (!call.session.watches().empty())
        listWatches(call);
}

void where(Invocation& call)
{
    call.arguments.expectEnd();
    showPlace(call);
    const Place place = call.session.place();
    if (const std::string_view line = place.node ? sourceLineOf(*place.node) : ""; !line.empty())
        call.text()
            .add(fmt::format("{:>6}  ", place.node->provenance().line), TextStyle::Muted)
            .add(fmt::format("{}\n", line));
    auto loop = place.loops.rbegin();
    for (const Block* block = place.block; block->owner(); block = block->owner()->block()) {
        const Node& owner = *block->owner();
        const bool isFirstBlock = block == owner.blocks().front();
        std::string part = "call";
        if (owner.op() == op::While)
            part = fmt::format("trip {}, in the {}", (loop++)->trip, isFirstBlock ? "predicate" : "body");
        else if (owner.op() == op::If)
            part = isFirstBlock ? "then branch" : "else branch";
        else if (owner.op() == op::CustomGradient)
            part = isFirstBlock ? "forward block" : "backward block";
        const std::string location = owner.provenance().location();
        call.text().add("  in ").add(quoteName(owner.name()), TextStyle::Name).add(": " + part);
        call.text().add(location.empty() ? "\n" : "  " + location + "\n", TextStyle::Muted);
    }
    if (const Node* node = nodeInFocus(call.session); node && node->provenance().stack)
        showStack(call, *node);
}

void origin(Invocation& call)
{
    const ValueReference reference = parseReference(call.arguments, call.graph()).resolvedIn(call.session);
    call.arguments.expectEnd();
    const ValueId id = reference.requireValue().id();
    Diagnosis found;
    reference.visit(call.session, [&] { found.findings = findOrigins(call.session, id, reference.pass); });
    call.json["findings"] = toJson(call.graph(), found)["findings"];
    if (found.findings.empty()) {
        call.text().add(reference.toString(), TextStyle::Name).add(" has no NaN or Inf here.\n");
        return;
    }
    call.text().add(toText(call.graph(), found)).add("\n");
    call.reply.diagnosis = found;
    showStop(call, call.session.seek(found.findings.front().position));
}

void diagnose(Invocation& call)
{
    DiagnosisOptions options{.outlivesInterruption = true};
    while (!call.arguments.atEnd()) {
        const bool isCausal = call.arguments.acceptWord("--causal");
        if (!isCausal && !call.arguments.acceptWord("--independent"))
            call.arguments.failExpecting("--causal or --independent");
        options.promises.push_back(parsePromise(isCausal ? AxisPromise::Kind::Causal : AxisPromise::Kind::Independent,
                                                call.arguments.takeWord()));
    }
    const Diagnosis diagnosis = backstep::diagnose(call.session, options);
    call.text().add(toText(call.graph(), diagnosis));
    call.json.update(toJson(call.graph(), diagnosis));
    call.reply.diagnosis = diagnosis;
}

} // namespace backstep::language
