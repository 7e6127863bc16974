#include "core/base/Ascii.h"
#include "core/debug/language/Condition.h"
#include "core/debug/language/Expression.h"
#include "core/debug/report/SourceLines.h"
#include "core/ir/Frames.h"
#include "core/prompt/Commands.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>

namespace backstep::language {
namespace {

/// Backstep's name for an operator of the graph, given in any letter case or as the model's file spells it.
std::string operatorNamed(const Graph& graph, std::string_view word)
{
    std::set<std::string> ours;
    std::string imported;
    forEachNode(*graph.root(), [&](const Node& node) {
        ours.insert(node.op());
        if (equalsIgnoringCase(node.provenance().sourceOp, word))
            imported = node.op();
    });
    for (const std::string& name : ours) {
        if (equalsIgnoringCase(name, word))
            return name;
    }
    if (imported.empty())
        fail("the graph has no operator '{}'; it has {}", word, fmt::join(ours, ", "));
    return imported;
}

/// For "model.py:22", and nothing for any other word. A node or a value of that very name comes first.
std::optional<Breakpoint> parseLine(const Graph& graph, std::string_view word)
{
    const std::size_t colon = word.rfind(':');
    if (colon == std::string_view::npos || graph.findNode(word) || graph.findValue(word))
        return std::nullopt;
    int line = 0;
    const auto [end, error] = std::from_chars(word.begin() + colon + 1, word.end(), line);
    if (error != std::errc() || end != word.end())
        return std::nullopt;
    return breakpointAtLine(graph, word.substr(0, colon), line);
}

/// The condition that holds only on the trips of a former name.
std::string conditionOnTrips(const ValueReference& reference)
{
    const std::vector<const Node*> loops = enclosingLoops(*reference.node->block());
    std::vector<std::string> tests;
    for (std::size_t depth = 0; depth < loops.size(); ++depth)
        tests.push_back(fmt::format("trip(%{}) == {}", quoteName(loops[depth]->name()), reference.trips->at(depth)));
    return fmt::format("{}", fmt::join(tests, " and "));
}

/// Its `conditionText` is still to be compiled.
Breakpoint parseTarget(Scanner& arguments, const Session& session)
{
    const Graph& graph = session.graph();
    Breakpoint breakpoint;
    Scanner ahead = arguments;
    const std::string_view word = ahead.takeWord();
    if (word == "nonfinite") {
        breakpoint.nonFinite = true;
        arguments = ahead;
    } else if (word == "op") {
        if (ahead.atEnd())
            ahead.failExpecting("an operator, such as sqrt");
        breakpoint.op = operatorNamed(graph, ahead.takeWord());
        arguments = ahead;
    } else if (const std::optional<Breakpoint> atLine = parseLine(graph, word)) {
        breakpoint = *atLine;
        arguments = ahead;
    } else {
        const ValueReference reference = parseReference(arguments, graph);
        refuseTrips(reference, "use 'goto', or 'if trip == N'");
        // Stops show nodes' names, so a node comes before a value of the same name.
        const Node* named = reference.isVariable || reference.isFormerName ? nullptr : graph.findNode(reference.name);
        breakpoint.node = (named ? named : reference.overAllTrips(session).node)->id();
        if (reference.isFormerName)
            breakpoint.conditionText = conditionOnTrips(reference);
    }
    return breakpoint;
}

std::string targetOf(const Graph& graph, const Breakpoint& breakpoint)
{
    if (!breakpoint.node)
        return breakpoint.nonFinite ? "nonfinite" : "op " + breakpoint.op;
    const Node& node = *graph.node(*breakpoint.node);
    if (breakpoint.isForLine)
        return lineOf(graph, breakpoint).location();
    if (&node != node.block()->paramNode())
        return quoteName(node.name());
    return node.block()->owner() ? "the entry of " + quoteName(node.block()->owner()->name()) : "the inputs";
}

Json showBreakpoint(Invocation& call, int number)
{
    const Breakpoint& breakpoint = call.session.breakpoints().at(number);
    const std::string target = targetOf(call.graph(), breakpoint);
    call.text().add(fmt::format("Breakpoint {} at ", number)).add(target, TextStyle::Name);
    if (!breakpoint.conditionText.empty())
        call.text().add(" if " + breakpoint.conditionText);
    if (breakpoint.pass)
        call.text().add(fmt::format(" ({} pass)", passName(*breakpoint.pass)), TextStyle::Muted);
    call.text().add(breakpoint.enabled ? "\n" : " (disabled)\n", TextStyle::Muted);

    Json json;
    json["number"] = number;
    json["target"] = target;
    json["condition"] = breakpoint.conditionText.empty() ? Json() : Json(breakpoint.conditionText);
    json["phase"] = breakpoint.pass ? Json(passName(*breakpoint.pass)) : Json();
    json["enabled"] = breakpoint.enabled;
    return json;
}

/// Those that the arguments list, or all.
std::set<int> chosenBreakpoints(Invocation& call)
{
    std::set<int> existing;
    for (const auto& entry : call.session.breakpoints())
        existing.insert(entry.first);
    if (call.arguments.atEnd())
        return existing;
    std::set<int> chosen;
    while (!call.arguments.atEnd()) {
        const std::int64_t number = call.arguments.takeWholeNumber("a breakpoint's number");
        if (std::ranges::find(existing, number) == existing.end())
            fail("there is no breakpoint {}", number);
        chosen.insert(static_cast<int>(number));
        call.arguments.accept(",");
    }
    return chosen;
}

} // namespace

void addBreakpoint(Invocation& call)
{
    const bool isBackward = call.arguments.startsWith("grad ") && call.arguments.accept("grad");
    Breakpoint breakpoint = parseTarget(call.arguments, call.session);
    if (call.arguments.acceptWord("if")) {
        if (call.arguments.atEnd())
            call.arguments.failExpecting("a condition");
        const std::string typed(call.arguments.takeRest());
        const std::string& implied = breakpoint.conditionText;
        setCondition(breakpoint, call.graph(), implied.empty() ? typed : fmt::format("{} and ({})", implied, typed));
    } else {
        setCondition(breakpoint, call.graph(), std::string(breakpoint.conditionText));
        breakpoint.pass.reset();
    }
    call.arguments.expectEnd();
    if (isBackward || (breakpoint.node && isInBackwardBlock(*call.graph().node(*breakpoint.node)->block())))
        breakpoint.pass = Pass::Backward;
    call.json["breakpoint"] = showBreakpoint(call, call.session.addBreakpoint(std::move(breakpoint)));
}

void deleteBreakpoints(Invocation& call)
{
    for (const int number : chosenBreakpoints(call))
        call.session.removeBreakpoint(number);
}

void enableBreakpoints(Invocation& call, bool enabled)
{
    for (const int number : chosenBreakpoints(call))
        call.session.enableBreakpoint(number, enabled);
}

void listBreakpoints(Invocation& call)
{
    call.json["breakpoints"] = Json::array();
    for (const auto& entry : call.session.breakpoints())
        call.json["breakpoints"].push_back(showBreakpoint(call, entry.first));
    if (call.session.breakpoints().empty())
        call.text().add("No breakpoints.\n");
}

} // namespace backstep::language
