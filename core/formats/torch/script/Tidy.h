#pragma once

#include "core/ir/Graph.h"

namespace backstep::script {

/// Removes the nodes, branch results and carried values that no output or update needs. What can stop the run stays.
void removeDeadNodes(Graph& graph);
/// Turns the branches that TorchScript writes for `and`, `or`, `break` and `assert` into single nodes.
void simplifyBranches(Graph& graph);

} // namespace backstep::script
