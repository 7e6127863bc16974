#pragma once

#include "core/ops/Family.h"

namespace backstep::ops {

/// Complex numbers, as two tensors of one shape.
struct ComplexExpr {
    Expr real;
    Expr imaginary;
};

/// The discrete Fourier transform of the last axis, which is not empty, in O(n log n) for every length.
ComplexExpr fourierTransform(const ComplexExpr& x);
ComplexExpr inverseFourierTransform(const ComplexExpr& x);

} // namespace backstep::ops
