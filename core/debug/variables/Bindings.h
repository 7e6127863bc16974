#pragma once

#include "core/debug/session/Session.h"
#include "core/ir/DebugInfo.h"

/// Which assignment a variable of the source program means, at a position or on given trips.
namespace backstep {

/// A variable, and the assignment that gave it its contents. Both point into the graph.
struct VariableBinding {
    const SourceVariable* variable = nullptr;
    const Assignment* assignment = nullptr;
};

/// The node whose stack is the session's: the one that cannot run, or has just run, or else the frame that is being
/// entered. Null at the start.
const Node* nodeInFocus(const Session& session);

/// The gap at which variables are looked up. Going backwards it is just after the node in focus was computed, so that
/// its operands and its result both have their names.
Position sourceMoment(const Session& session);

/// Just after `node` has run on its trips. Nothing if an edit has removed it, or moved it into or out of a loop.
std::optional<Position> positionOfNode(const Graph& graph, const Instance& node);
/// The same for the node that defines `value`.
std::optional<Position> positionOfValue(const Graph& graph, const Instance& value);

/// The variable of the innermost frame that has assigned `name`. If no function on the stack has that name at all, it
/// is the variable that a finished call assigned last.
std::optional<VariableBinding> bindingHere(const Session& session, std::string_view name);
/// All that the frames on the stack have assigned, innermost frame first.
std::vector<VariableBinding> bindingsHere(const Session& session);

/// The last assignment to `name` on these trips, of which the outer ones may be left out.
std::optional<VariableBinding> bindingOnTrips(const Session& session, std::string_view name, DimsRef trips);
/// The last assignment to `name` on the current trip, or else the next one, or else the last of all.
std::optional<VariableBinding> nearestBinding(const Session& session, std::string_view name);

/// The value that is assigned to `variable` most often, which is the one to chart or to stop at. May be null.
const Value* mainValueOf(const Graph& graph, const SourceVariable& variable);

} // namespace backstep
