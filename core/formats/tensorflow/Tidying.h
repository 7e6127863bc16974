#pragma once

#include "core/formats/importing/Names.h"

namespace backstep::tensorflow {

/// TensorFlow counts every loop's trips a second time, and tests both counters. Leaves one counter and one test.
void mergeCounters(Graph& graph, importing::Names& names);
/// Removes the nodes, carried values, results and parameters that no output depends on.
void removeDeadCode(Graph& graph);

} // namespace backstep::tensorflow
