#pragma once

#include "core/runtime/machine/Position.h"

/// The sentences of findings.
namespace backstep::wording {

/// "0.25", "1e-30", "NaN", "-Inf"
std::string number(double value);
/// Of a host tensor, which may be complex: "1-2j".
std::string onlyElement(const Tensor& single);
/// "backward, trip 13 of steps"
std::string moment(const Place& place);
/// " at element [1,2]", or nothing for a tensor of one element.
std::string atElement(std::int64_t element, DimsRef sizes);

} // namespace backstep::wording
