#pragma once

#include "core/primitives/Expr.h"

/// What complex numbers need beyond Expr.h, whose functions take them wherever that has a meaning.
/// The gradient of a complex tensor is that of its real part plus i times that of its imaginary part, as in PyTorch.
namespace backstep::prim {

/// From two tensors of float32, or two of float64.
Expr makeComplex(Expr real, Expr imaginary);
/// This and `conjugate` give a real `x` back as it is.
Expr realPart(Expr x);
Expr conjugate(Expr x);
/// Zeros for a real `x`.
Expr imaginaryPart(Expr x);
/// A quarter turn either way. Unlike a product with i, these keep infinities and the signs of zeros.
Expr turnedLeft(Expr z);
Expr turnedRight(Expr z);

/// The real tensor whose new last axis holds the two parts of `z`.
Expr asPairs(Expr z);
Expr fromPairs(Expr pairs);

} // namespace backstep::prim
