#pragma once

#include "core/ir/Graph.h"

#include <optional>

/// The member of a project file that holds the source program's stacks and variables, as docs/projects.md gives it.
namespace backstep {

/// Nothing if the graph has none of that.
std::optional<std::string> encodeDebugInfo(const Graph& graph);
/// What names a node or a value that the graph lacks is left out, so that the graph's text can be edited by hand.
void decodeDebugInfo(const std::string& text, Graph& graph);

} // namespace backstep
