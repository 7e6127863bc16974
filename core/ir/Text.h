#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// The graph as `.bir` text, whole: `parseGraph` gives back an equal graph.
std::string printGraph(const Graph& graph);
/// Errors begin with `fileName`, the line and the column.
std::unique_ptr<Graph> parseGraph(std::string_view text, std::string_view fileName = "<text>");

} // namespace backstep
