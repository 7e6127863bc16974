#pragma once

#include "core/ir/Graph.h"

namespace backstep {

struct PrintOptions {
    /// Tensors with more elements than this are shown as `{...}`. Such text is for viewing, and does not parse.
    std::optional<std::int64_t> elideAbove;
};

/// The graph as `.bir` text (docs/graph-text.md), whole: `parseGraph` gives back an equal graph.
std::string printGraph(const Graph& graph, const PrintOptions& options = {});
/// Errors begin with `fileName`, the line and the column.
std::unique_ptr<Graph> parseGraph(std::string_view text, std::string_view fileName = "<text>");

} // namespace backstep
