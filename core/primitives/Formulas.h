#pragma once

#include "core/primitives/Expr.h"

/// Functions of <cmath> that are no primitives. These are right in their values only, so an operator that uses one
/// gives it a gradient with `withGradient`.
namespace backstep::prim {

/// True for -0 too.
Expr signBit(Expr x);
Expr hypotValue(Expr a, Expr b);
Expr atan2Value(Expr y, Expr x);

// These take complex numbers too.
Expr sinhValue(Expr x);
Expr coshValue(Expr x);
Expr asinhValue(Expr x);
Expr acoshValue(Expr x);

} // namespace backstep::prim
