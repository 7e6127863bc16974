#pragma once

#include "core/ir/Graph.h"

/// Loops in the files of exporters that unroll them, where each trip's nodes have names that users may type.
namespace backstep::rolling {

/// Rolls the loops that `findRepeats` sees, and puts into the graph's `debugInfo` what their old names now stand for.
void rollUnrolledFile(Graph& graph);

/// Gives the root block a value of this name, if it is the former name of a value in a loop. False if it is not.
bool bringOutOfLoops(Graph& graph, const std::string& name);

} // namespace backstep::rolling
