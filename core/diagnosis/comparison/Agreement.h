#pragma once

#include "core/diagnosis/comparison/Compare.h"

namespace backstep {

/// How two host values or gradients differ beyond the tolerance, if they do: the kind, the element and a
/// message that calls them `label`. An absent gradient agrees with zeros.
std::optional<Difference> disagreement(const std::string& label, const Datum& first, const Datum& second,
                                       Tolerance tolerance);

} // namespace backstep
