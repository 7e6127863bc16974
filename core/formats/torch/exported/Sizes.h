#pragma once

#include "core/ir/Graph.h"

namespace backstep::exported {

struct ExportedProgram;

/// A dynamic size: `factor * symbol + offset`, as a `Dim` or one that is derived from it.
struct DynamicSize {
    std::string symbol;
    std::int64_t factor = 0;
    std::int64_t offset = 0;
};

/// What a `Dim` allows.
struct SizeRange {
    std::optional<std::int64_t> least;
    std::optional<std::int64_t> most;
};

/// Of SymPy's spelling, such as "Add(Symbol('s0'), Integer(1))". Empty for a constant, and for any other formula.
std::optional<DynamicSize> parseDynamicSize(std::string_view formula);

/// Starts `graph` with nodes that stop a run if an input's sizes are not among those that it was exported for.
void addSizeChecks(Graph& graph, const ExportedProgram& program);

} // namespace backstep::exported
