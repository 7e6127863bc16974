#pragma once

#include "core/debug/session/Session.h"

namespace backstep {

/// A line of the source program. It points into the graph.
struct SourceLine {
    std::string_view file;
    int line = 0;
    /// Empty if it is not known.
    std::string_view function;

    /// "model.py:12"
    std::string location() const;
};

/// The calls that led to a node, innermost first. Empty if the model has no stacks.
std::vector<SourceLine> stackOf(const Node& node);
/// Whether `line` computes the node, directly or through the functions that it calls.
bool isFromLine(const Node& node, const SourceLine& line);

/// The line of source that a node came from, without its indentation. Empty if the graph does not hold it.
std::string_view sourceLineOf(const Node& node);

/// `file` may be the end of a path, from a slash on. Fails, naming the files or the nearest lines that have nodes.
Breakpoint breakpointAtLine(const Graph& graph, std::string_view file, int line);
/// The line of a breakpoint that has a node.
SourceLine lineOf(const Graph& graph, const Breakpoint& breakpoint);

/// Every node after which `pass` has got through `line`. A function that is called from several places has its lines
/// in each.
std::vector<const Node*> lineEnds(const Graph& graph, const SourceLine& line, Pass pass);

} // namespace backstep
