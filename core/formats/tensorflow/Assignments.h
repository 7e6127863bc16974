#pragma once

#include "core/formats/tensorflow/Source.h"

namespace backstep::tensorflow {

/// Rewrites a graph with a signature so that a variable's handle stands for its value at that moment. An assignment
/// then gives the next value, and loops, branches and calls pass it out. Fills in the signature's `assignments`.
/// `isRun` says which nodes of the main graph the signature runs.
void followAssignments(GraphDef& graph, const std::vector<bool>& isRun);

/// The operators that assign, as they are after that.
void addAssignments(Table& table);

} // namespace backstep::tensorflow
