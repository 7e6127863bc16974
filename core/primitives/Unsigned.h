#pragma once

#include "core/primitives/Expr.h"

/// Where a uint64 does not behave as the int64 that holds its bits.
namespace backstep::prim {

/// Undefined for a primitive to which the sign means nothing.
Expr unsignedElementwise(Primitive primitive, ArrayRef<Expr> operands);
Expr unsignedExtreme(Primitive reduction, Expr x, DimsRef axes);
Expr unsignedToFloat(Expr x, DType dtype);
Expr floatToUnsigned(Expr x);

} // namespace backstep::prim
