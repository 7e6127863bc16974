#pragma once

#include "core/formats/torch/script/Names.h"

namespace backstep::script {

/// One call of a submodule, by the nodes that were made during it.
struct ModuleCall {
    std::string path;
    /// 1 for a submodule that the model itself calls.
    int depth = 0;
    Provenance provenance;
    NodeId firstNode = 0;
    NodeId endNode = 0;
};

/// Moves the nodes of each call into a `call` node named after the module. A lone node takes the name itself.
/// `calls` are in the order in which they began.
void outlineModuleCalls(Graph& graph, const std::vector<ModuleCall>& calls, Names& names);

} // namespace backstep::script
