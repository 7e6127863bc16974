#pragma once

#include "core/primitives/Expr.h"

namespace backstep {

/// A complex tensor as two real ones of one shape.
struct ComplexParts {
    prim::Expr real;
    prim::Expr imaginary;
};

/// An elementwise primitive whose operands and result are complex, in real arithmetic. One that takes a single
/// operand ignores `b`.
ComplexParts complexElementwise(Primitive primitive, const ComplexParts& a, const ComplexParts& b);
ComplexParts complexMatmul(const ComplexParts& a, const ComplexParts& b);
/// Keeps the axis, with size 1.
ComplexParts complexProductAlong(ComplexParts x, int axis);

} // namespace backstep
