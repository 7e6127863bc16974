#pragma once

#include "core/runtime/machine/Position.h"

namespace backstep {

/// The line of source that a node came from, without its indentation. Empty if the graph does not hold it.
std::string_view sourceLineOf(const Node& node);

/// A node at which a line of source has been computed. `file` may be the end of a path, from a slash on.
/// Fails, naming the files or the nearest lines that have nodes.
const Node& findLineEnd(const Graph& graph, std::string_view file, int line);

/// Every node after which `pass` has got through the line that `node` came from. A function that is called from
/// several places has its lines in each.
std::vector<const Node*> lineEnds(const Node& node, Pass pass);

} // namespace backstep
