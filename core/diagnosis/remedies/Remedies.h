#pragma once

#include "core/diagnosis/Diagnosis.h"
#include "core/project/editing/Edit.h"

namespace backstep {

/// The usual remedies for a finding in this graph, the best first; none where it takes a human.
/// A label says what the edit does: "Add 1e-12 under the square root".
/// `types` are the inferred ones, by value id: the numbers must suit the dtype.
std::vector<Edit> remediesFor(const Graph& graph, const Finding& finding, ArrayRef<Type> types);

} // namespace backstep
