#pragma once

#include "core/ops/Family.h"

/// Functions of real numbers with the gradients that JAX gives them, where those differ from the primitives' own.
namespace backstep::ops {

/// Its slope at 0 is 1.
Expr jaxAbsoluteValue(Expr x);
/// A NaN passes no gradient.
Expr jaxRelu(Expr x);
/// The gradient is multiplied by each operand's share, so an Inf becomes NaN in one that is not chosen.
Expr jaxExtreme(Primitive extreme, const Exprs& operands);
/// At a bound nothing gets a gradient.
Expr jaxClamp(Expr x, Expr low, Expr high);
/// The gradient of `b` goes by way of its square, which vanishes long before `b` does.
Expr jaxQuotient(Expr a, Expr b);
/// 0 to the power of 0 has no slope, unless the exponent is an integer.
Expr jaxPower(Expr base, Expr exponent);

} // namespace backstep::ops
