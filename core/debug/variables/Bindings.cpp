#include "core/debug/variables/Bindings.h"

#include "core/debug/session/SessionInternals.h"

namespace backstep {
namespace {

using Variables = std::vector<const SourceVariable*>;

bool assignsResultOf(const Assignment& assignment, const Node* node)
{
    const auto isResult = [&](const Instance& instance) {
        const Value* value = node->graph()->value(instance.id);
        return value && value->node() == node && instance.trips == assignment.after.trips;
    };
    return node && assignment.after.id == node->id() && std::ranges::any_of(assignment.values, isResult);
}

/// The trips by which `NAME@TRIPS` finds it.
DimsRef tripsOf(const Assignment& assignment)
{
    return assignment.after.trips.empty() ? assignment.sourceTrips : assignment.after.trips;
}

const StackFrame* innermostFrame(const Session& session)
{
    for (const Node* node = nodeInFocus(session); node; node = node->block()->owner()) {
        if (node->provenance().stack)
            return node->provenance().stack.get();
    }
    return nullptr;
}

Variables variablesNamed(const Graph& graph, std::string_view name)
{
    Variables variables;
    const auto [first, last] = graph.debugInfo().variables->equal_range(name);
    for (auto entry = first; entry != last; ++entry)
        variables.push_back(&entry->second);
    return variables;
}

/// Those of `variables` that belong to a frame on the session's stack, innermost first.
Variables onStack(const Session& session, const Variables& variables)
{
    Variables found;
    for (const StackFrame* frame = innermostFrame(session); frame; frame = frame->caller.get()) {
        std::ranges::copy_if(variables, std::back_inserter(found),
                             [&](const SourceVariable* variable) { return isSameCall(*variable->frame, *frame); });
    }
    return found;
}

/// Those on the stack come first.
Variables byPreference(const Session& session, std::string_view name)
{
    const Variables all = variablesNamed(session.graph(), name);
    Variables ordered = onStack(session, all);
    ordered.insert(ordered.end(), all.begin(), all.end());
    return ordered;
}

/// The assignments that have been made by `moment`. It is a binary search that passes over those whose node is gone.
std::span<const Assignment> madeBy(const Graph& graph, const SourceVariable& variable, const Position& moment)
{
    const std::span assignments(variable.assignments);
    std::size_t low = 0;
    for (std::size_t high = assignments.size(); low < high;) {
        const std::size_t middle = low + (high - low) / 2;
        std::size_t probe = middle;
        std::optional<Position> position;
        while (probe < high && !position)
            position = positionOfNode(graph, assignments[probe++].after);
        if (position && *position <= moment)
            low = probe;
        else
            high = middle;
    }
    return assignments.first(low);
}

/// Null if the variable has not been assigned in the latest call of its function.
const Assignment* assignmentHere(const Session& session, const SourceVariable& variable)
{
    const Position moment = sourceMoment(session);
    std::span<const Assignment> made = madeBy(session.graph(), variable, moment);
    // A node that cannot run has its arguments, but no result.
    while (!made.empty() && moment > session.position() && assignsResultOf(made.back(), nodeInFocus(session)) &&
           positionOfNode(session.graph(), made.back().after) == moment)
        made = made.first(made.size() - 1);
    return made.empty() || made.back().kind == Assignment::Kind::Unbound ? nullptr : &made.back();
}

std::vector<VariableBinding> assignedHere(const Session& session, const Variables& variables)
{
    std::vector<VariableBinding> bindings;
    for (const SourceVariable* variable : variables) {
        if (const Assignment* assignment = assignmentHere(session, *variable))
            bindings.push_back({variable, assignment});
    }
    return bindings;
}

std::optional<Position> positionOf(const Node* node, DimsRef trips)
{
    if (!node || !node->block() || enclosingLoops(*node->block()).size() != trips.size())
        return std::nullopt;
    return positionAfter(*node, trips, Pass::Forward);
}

} // namespace

const Node* nodeInFocus(const Session& session)
{
    const Place place = session.place();
    const std::optional<Run::Failure>& failure = session.internals().debuggee->run().failure();
    if (failure && failure->position == session.position() && failure->node && failure->node->block() == place.block)
        return failure->node;
    return place.node ? place.node : place.block->owner();
}

Position sourceMoment(const Session& session)
{
    const Place place = session.place();
    const Node* node = nodeInFocus(session);
    if (node && node->block() == place.block)
        return positionAfter(*node, place.trips(), Pass::Forward);
    const Node* edge = place.localPass() == Pass::Forward ? place.block->paramNode() : place.block->returnNode();
    return positionAfter(*edge, place.trips(), Pass::Forward);
}

std::optional<Position> positionOfNode(const Graph& graph, const Instance& node)
{
    return positionOf(graph.node(node.id), node.trips);
}

std::optional<Position> positionOfValue(const Graph& graph, const Instance& value)
{
    const Value* found = graph.value(value.id);
    return positionOf(found ? found->node() : nullptr, value.trips);
}

std::optional<VariableBinding> bindingHere(const Session& session, std::string_view name)
{
    const Graph& graph = session.graph();
    const Variables all = variablesNamed(graph, name);
    const Variables visible = onStack(session, all);
    const auto positionOfBinding = [&](const VariableBinding& each) {
        return positionOfNode(graph, each.assignment->after);
    };
    if (visible.empty()) {
        const Value* namesake = graph.findValue(name);
        const bool isModelInput = namesake && namesake->node() == graph.root()->paramNode();
        const std::vector<VariableBinding> finished = assignedHere(session, isModelInput ? Variables() : all);
        if (finished.empty())
            return std::nullopt;
        return std::ranges::max(finished, {}, positionOfBinding);
    }
    const std::vector<VariableBinding> bindings = assignedHere(session, visible);
    if (bindings.empty())
        return std::nullopt;
    // After the last node of `h = cell(h)`, the caller's new `h` is meant and not the cell's argument.
    const auto justAssigned = std::ranges::find_if(bindings, [&](const VariableBinding& each) {
        return assignsResultOf(*each.assignment, nodeInFocus(session)) &&
               positionOfBinding(each) == sourceMoment(session);
    });
    return justAssigned == bindings.end() ? bindings.front() : *justAssigned;
}

std::vector<VariableBinding> bindingsHere(const Session& session)
{
    Variables all;
    for (const auto& [name, variable] : *session.graph().debugInfo().variables)
        all.push_back(&variable);
    std::vector<VariableBinding> bindings = assignedHere(session, onStack(session, all));
    std::erase_if(bindings, [](const VariableBinding& each) { return !each.assignment->holdsSomething(); });
    return bindings;
}

std::optional<VariableBinding> bindingOnTrips(const Session& session, std::string_view name, DimsRef trips)
{
    const Dims current = session.place().trips();
    const auto fits = [&](const Assignment& assignment) {
        const DimsRef own = tripsOf(assignment);
        if (!assignment.holdsSomething() || own.size() < trips.size() || own.size() > trips.size() + current.size())
            return false;
        const auto given = own.end() - static_cast<std::ptrdiff_t>(trips.size());
        return std::equal(given, own.end(), trips.begin()) && std::equal(own.begin(), given, current.begin()) &&
               positionOfNode(session.graph(), assignment.after);
    };
    for (const SourceVariable* variable : byPreference(session, name)) {
        const auto last = std::find_if(variable->assignments.rbegin(), variable->assignments.rend(), fits);
        if (last != variable->assignments.rend())
            return VariableBinding{variable, &*last};
    }
    return std::nullopt;
}

std::optional<VariableBinding> nearestBinding(const Session& session, std::string_view name)
{
    const Graph& graph = session.graph();
    const Dims trips = session.place().trips();
    if (const std::optional<VariableBinding> onThisTrip =
            trips.empty() ? std::nullopt : bindingOnTrips(session, name, trips))
        return onThisTrip;
    const auto isUsable = [&](const Assignment& each) {
        return each.holdsSomething() && positionOfNode(graph, each.after);
    };
    for (const SourceVariable* variable : byPreference(session, name)) {
        const std::span<const Assignment> made = madeBy(graph, *variable, sourceMoment(session));
        if (!made.empty() && assignsResultOf(made.back(), nodeInFocus(session)))
            return VariableBinding{variable, &made.back()};
        const std::span ahead = std::span(variable->assignments).subspan(made.size());
        if (const auto next = std::ranges::find_if(ahead, isUsable); next != ahead.end())
            return VariableBinding{variable, &*next};
        if (const auto last = std::find_if(made.rbegin(), made.rend(), isUsable); last != made.rend())
            return VariableBinding{variable, &*last};
    }
    return std::nullopt;
}

const Value* mainValueOf(const Graph& graph, const SourceVariable& variable)
{
    std::map<ValueId, std::int64_t> counts;
    const Value* main = nullptr;
    for (const Assignment& assignment : variable.assignments) {
        const Value* value =
            assignment.kind == Assignment::Kind::Value ? graph.value(assignment.values.front().id) : nullptr;
        if (!value)
            continue;
        const std::int64_t count = ++counts[value->id()];
        if (!main || count >= counts[main->id()])
            main = value;
    }
    return main;
}

} // namespace backstep
