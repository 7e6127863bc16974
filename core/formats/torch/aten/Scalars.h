#pragma once

#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {

/// PyTorch lets an operator that works along a `dim` take a tensor of rank 0 as a vector of one element. Gives the
/// result of such a call, and nothing for any other.
std::optional<Symbol> loweredAlongScalar(const Overload& overload, const Arguments& a);

} // namespace backstep::aten
