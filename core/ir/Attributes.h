#pragma once

#include "core/tensor/Tensor.h"

#include <map>
#include <variant>

namespace backstep {

/// A dtype is held by its name, and a flag as 0 or 1. A tensor is on the host.
using Attribute = std::variant<std::int64_t, double, std::string, Dims, std::vector<double>, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// As graph text spells it.
std::string formatAttribute(const Attribute& attribute);

} // namespace backstep
