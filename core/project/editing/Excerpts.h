#pragma once

#include "core/project/editing/Edit.h"

namespace backstep {

// Parts of a project, taken out without changing it. A selection is of nodes of one block; those inside a selected
// frame come with it, and so do the constants that they read.

/// A graph whose inputs are what the nodes read, and whose outputs are their results that others read, or nobody.
std::string copyAsText(const Graph& graph, const std::vector<NodeId>& nodes);
/// The same, with whatever lies on a path between the nodes, as a project with the parameters and inputs that it needs.
Project extractModel(const Project& project, const std::vector<NodeId>& nodes);
/// A `while`, `if` or `call`, or the whole model, for `edits::replaceText`. Large tensors are `{...}`, and stay as they
/// are.
std::string editableText(const Graph& graph, std::optional<NodeId> frame);

} // namespace backstep
