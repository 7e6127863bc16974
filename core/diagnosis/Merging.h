#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// Appends `found` to `findings`, with each moved into `merged` of the first of them that has the same cause.
void addGrouped(std::vector<Finding>& findings, std::vector<Finding> found,
                const std::function<bool(const Finding& first, const Finding& other)>& haveSameCause);

/// Merges the findings that one line of source gives in several places. One edit mends them all.
void mergeCopies(const Graph& graph, std::vector<Finding>& findings);
/// Merges those that are different effects of one cause.
void mergeByCause(std::vector<Finding>& findings);

} // namespace backstep
