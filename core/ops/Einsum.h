#pragma once

#include "core/primitives/Expr.h"

namespace backstep::ops {

/// NumPy's notation, with `...`, repeated letters and an implicit result. Contracts from left to right.
prim::Expr einsum(std::string_view equation, ArrayRef<prim::Expr> operands);

} // namespace backstep::ops
