#pragma once

#include "core/primitives/Trace.h"

namespace backstep::prim {

/// What the `gradient` of `result` gives to its operand at `position`. The formulas are arranged
/// as PyTorch's are, so that they are non-finite where PyTorch's are. Custom has a rule of its own.
Expr operandGradient(Expr result, int position, Expr gradient);

/// The order that undoes the permutation `order`.
Dims inverseOrder(DimsRef order);

} // namespace backstep::prim
