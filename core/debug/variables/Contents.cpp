#include "core/debug/variables/Contents.h"

#include "core/debug/session/SessionInternals.h"
#include "core/ir/Ports.h"

namespace backstep {
namespace {

[[noreturn]] void failUnrecorded(const SourceVariable& variable)
{
    fail("{} holds something that is not recorded: only tensors, numbers and tuples of up to four tensors are",
         variable.name);
}

[[noreturn]] void failGone(const SourceVariable& variable)
{
    fail("the graph has no value for {} here: nothing reads it, or an edit has removed it", variable.name);
}

/// The results of frames, and the carried values, to which the blocks that compute `value` hand it out.
void collectExits(const Value& value, std::vector<const Value*>& exits)
{
    const Block& block = *value.node()->block();
    if (!block.owner() || isPredicate(block) || roleOf(block) == BlockRole::Backward)
        return;
    for (const Use& use : value.uses()) {
        if (use.user != block.returnNode())
            continue;
        if (roleOf(block) == BlockRole::LoopBody) {
            for (const Block* each : block.owner()->blocks())
                exits.push_back(each->inputs()[use.position]);
        }
        exits.push_back(block.owner()->output(use.position));
        collectExits(*exits.back(), exits);
    }
}

std::vector<const Value*> exitsOf(const Graph& graph, const SourceVariable& variable)
{
    std::vector<const Value*> exits;
    for (const ValueId id : variable.valueIds) {
        if (const Value* value = graph.value(id))
            collectExits(*value, exits);
    }
    return exits;
}

} // namespace

const Instance& requireTensor(const Graph& graph, const VariableBinding& binding)
{
    const Assignment& assignment = *binding.assignment;
    if (assignment.kind == Assignment::Kind::Number)
        fail("{} is a Python number, which can only be printed or tested", binding.variable->name);
    if (assignment.kind == Assignment::Kind::Tuple)
        fail("{} is a tuple, which can only be printed, saved or tested", binding.variable->name);
    if (assignment.kind != Assignment::Kind::Value)
        failUnrecorded(*binding.variable);
    if (!positionOfValue(graph, assignment.values.front()))
        failGone(*binding.variable);
    return assignment.values.front();
}

std::optional<Dims> tripsInScope(const Value& value, const Place& place)
{
    const Block& home = *value.node()->block();
    if (!ancestorIn(home, *place.block->paramNode()))
        return std::nullopt;
    Dims trips = place.trips();
    trips.resize(enclosingLoops(home).size());
    return trips;
}

Datum instanceHere(Session& session, const Instance& instance, Pass pass)
{
    const Value& value = *session.graph().value(instance.id);
    if (tripsInScope(value, session.place()) == instance.trips)
        return pass == Pass::Forward ? session.value(instance.id) : session.gradient(instance.id);
    if (pass == Pass::Backward)
        return {};
    const Position definition = positionAfter(*value.node(), instance.trips, Pass::Forward);
    if (definition > session.position())
        fail("{} is not computed yet", value.name());
    Debuggee& debuggee = *session.internals().debuggee;
    return debuggee.engine().download(debuggee.valueAt(debuggee.program().slotOf(value), definition));
}

const Value* holderOf(Session& session, const SourceVariable& variable, const Instance& assigned)
{
    const Graph& graph = session.graph();
    const std::optional<Position> definition = positionOfValue(graph, assigned);
    if (!definition)
        return nullptr;
    const Value& value = *graph.value(assigned.id);
    const Place place = session.place();
    const Position moment = sourceMoment(session);
    const std::vector<const Value*> exits = exitsOf(graph, variable);
    std::multimap<Position, const Value*, std::greater<>> candidates;
    for (const Value* exit : exits) {
        const std::optional<Dims> trips = tripsInScope(*exit, place);
        const std::optional<Position> position = trips ? positionOfValue(graph, {exit->id(), *trips}) : std::nullopt;
        if (position && *position > *definition && *position <= moment)
            candidates.emplace(*position, exit);
    }
    const bool isInScope = tripsInScope(value, place) == assigned.trips;
    if (candidates.empty())
        return isInScope ? &value : nullptr;

    const auto changesIt = [&](const WhatIf& whatIf) {
        return whatIf.position >= *definition && whatIf.position <= moment &&
               (whatIf.value == assigned.id || std::ranges::count(exits, graph.value(whatIf.value)) > 0);
    };
    if (std::ranges::any_of(session.whatIfs(), changesIt))
        return candidates.begin()->second;
    // An exit may have moved on without the variable, as `h` does after `if better: best = h`.
    const Datum original = instanceHere(session, assigned, Pass::Forward);
    for (const auto& [position, exit] : candidates) {
        const Datum held = session.value(exit->id());
        if (std::holds_alternative<Tensor>(held) && std::holds_alternative<Tensor>(original) &&
            sameBits(std::get<Tensor>(held), std::get<Tensor>(original)))
            return exit;
    }
    return isInScope ? &value : nullptr;
}

Datum contentsOf(const Graph& graph, const VariableBinding& binding, Pass pass,
                 const std::function<Datum(const Instance&)>& readTensor)
{
    const Assignment& assignment = *binding.assignment;
    if (assignment.kind == Assignment::Kind::Number)
        return pass == Pass::Forward ? Datum(assignment.number) : Datum();
    if (assignment.kind != Assignment::Kind::Tuple)
        return readTensor(requireTensor(graph, binding));
    TensorList items;
    for (const Instance& item : assignment.values) {
        const Datum datum = positionOfValue(graph, item) ? readTensor(item) : Datum();
        const auto* tensor = std::get_if<Tensor>(&datum);
        items.append(tensor ? *tensor : Tensor());
    }
    return items.definedCount() == 0 && pass == Pass::Backward ? Datum() : Datum(items);
}

Datum contentsHere(Session& session, const VariableBinding& binding, Pass pass)
{
    return contentsOf(session.graph(), binding, pass, [&](const Instance& assigned) {
        const Value* holder = holderOf(session, *binding.variable, assigned);
        if (!holder)
            return instanceHere(session, assigned, pass);
        return pass == Pass::Forward ? session.value(holder->id()) : session.gradient(holder->id());
    });
}

} // namespace backstep
