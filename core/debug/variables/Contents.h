#pragma once

#include "core/debug/variables/Bindings.h"

/// What a variable of the source program holds at the session's position. None of this moves the session, so a
/// breakpoint's condition may use it.
namespace backstep {

/// Fails, saying why, unless the binding is of one tensor that the graph still has.
const Instance& requireTensor(const Graph& graph, const VariableBinding& binding);

/// The trips on which `value` is in scope at `place`, if it is.
std::optional<Dims> tripsInScope(const Value& value, const Place& place);
/// A value that has been computed by now, or its gradient, which is empty unless the value is in scope.
Datum instanceHere(Session& session, const Instance& instance, Pass pass);

/// The value that has the tensor `assigned` here, and from which the rest of the run reads it. A tensor that was
/// assigned on the trip before is now a carried value, and one from a branch is now the result of its `if`.
/// Null if no value in scope has it.
const Value* holderOf(Session& session, const SourceVariable& variable, const Instance& assigned);

/// A tensor, a number, or a tuple as a list; or as much of its gradient as has arrived. `readTensor` supplies each
/// tensor.
Datum contentsOf(const Graph& graph, const VariableBinding& binding, Pass pass,
                 const std::function<Datum(const Instance&)>& readTensor);
/// The same, for a binding that is in force at the session's position.
Datum contentsHere(Session& session, const VariableBinding& binding, Pass pass);

} // namespace backstep
