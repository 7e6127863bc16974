#pragma once

#include "core/diagnosis/comparison/Comparison.h"

namespace backstep {

/// How two host values or gradients differ beyond the tolerance, if they do: the kind, the element and a
/// message that calls them `label`. An absent gradient agrees with zeros.
std::optional<Difference> disagreement(const std::string& label, const Datum& first, const Datum& second,
                                       Tolerance tolerance);
/// The norm of the difference between two host tensors, over the norm of the smaller. Infinite for other shapes, and
/// where only one is finite.
double relativeErrorOf(const Tensor& first, const Tensor& second);

} // namespace backstep
