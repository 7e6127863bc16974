#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// Moves each finding into `merged` of an earlier one that has the same cause.
void mergeByCause(const Graph& graph, std::vector<Finding>& findings);

} // namespace backstep
