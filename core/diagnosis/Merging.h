#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// Appends `found` to `findings`, with each moved into `merged` of the first of them that has the same cause.
void addGrouped(std::vector<Finding>& findings, std::vector<Finding> found,
                const std::function<bool(const Finding& first, const Finding& other)>& haveSameCause);

/// Moves each finding into `merged` of an earlier one that has the same cause.
void mergeByCause(const Graph& graph, std::vector<Finding>& findings);

} // namespace backstep
