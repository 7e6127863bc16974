#pragma once

#include "core/ir/Graph.h"

namespace backstep {

// The small changes to a graph that edits are made of.

bool isConstant(const Node& node);
/// An input or a parameter. Null if there is none.
Value* findModelInput(const Graph& graph, std::string_view name);
/// Whether `reader` is in the value's block or below it, wherever in their order.
bool isInScope(const Value& value, const Node& reader);
/// Its wired inputs, and then what its blocks capture.
std::vector<Value*> readsOf(const Node& node);

/// Makes a node just before `place`, and gives its one result.
Value* insertNode(Node& place, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {});
Value* insertConstant(Node& place, Tensor value);
/// Something of this type, as far as it is known, for a port whose value does not matter.
Value* insertPlaceholder(Node& place, const Type& type);
/// Makes the readers of `from` that `isChosen` accepts read `to`.
void redirect(Value& from, Value& to, const std::function<bool(const Node&)>& isChosen);
/// `heir` gets the name of `holder`, which is left with that name and a suffix.
void handOverName(Value& holder, Value& heir);
/// Puts `successor`, which is computed from `value`, in its place for all other readers, and under its name.
void supersede(Value& value, Value& successor);
/// Removes the nodes, and leaves their readers unwired. None of the nodes may be inside another.
void destroyNodes(const std::vector<Node*>& nodes);
/// Puts every node after what it reads, here and in the blocks around, moving as little as it can. Fails on a cycle.
void restoreOrder(Block& block);

/// A new carried value, which starts as `initial` and is handed on unchanged. Gives it as the body sees it.
Value& addCarried(Node& loop, Value& initial, std::string_view name);
/// Adds a counter to a loop, and gives the value in its predicate that holds for the first `trips` trips.
Value& addTripLimit(Node& loop, std::int64_t trips);

} // namespace backstep
