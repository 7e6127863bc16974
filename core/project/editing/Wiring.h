#pragma once

#include "core/project/editing/Edit.h"

namespace backstep {

// Why `edits::connect` would refuse a wire, in words for the user; empty if it would not. Shapes that do not fit
// are no reason: they show as problems of the inference.

std::string whyIllegal(const Graph& graph, ValueId value, InputPort port);
/// For a drag: each walks the graph once, and then answers for any other end at once. The graph must outlive it.
std::function<std::string(InputPort)> checkWiresFrom(const Graph& graph, ValueId value);
std::function<std::string(ValueId)> checkWiresTo(const Graph& graph, InputPort port);

/// Whether a wire may end just past the last input of `node`, which may be the return node of a block.
bool takesAnotherInput(const Node& node);

/// What flows through a node starts at this input: the condition of a `where` comes before it.
int firstDataPosition(const Node& node);

} // namespace backstep
