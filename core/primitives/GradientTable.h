#pragma once

#include "core/primitives/Trace.h"

namespace backstep::prim {

/// What the `gradient` of `result` gives to its operand at `position`. The formulas are arranged
/// as PyTorch's are, so that they are non-finite where PyTorch's are. Custom and Concat are not here.
/// `rounded` is the result as its node gives it, which is what PyTorch saves: so a half that overflowed has an infinite
/// slope.
Expr operandGradient(Expr result, int position, Expr gradient, Expr rounded);

/// The order that undoes the permutation `order`.
Dims inverseOrder(DimsRef order);

} // namespace backstep::prim
