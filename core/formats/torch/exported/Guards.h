#pragma once

#include "core/ir/Graph.h"

namespace backstep::exported {

struct ExportedProgram;

/// Appends a check for each condition on sizes that the export relied on, as when the model branches on a shape.
/// The program holds only the branch that was taken, so other sizes would give another model's result.
void appendGuards(Graph& graph, const ExportedProgram& program);

} // namespace backstep::exported
