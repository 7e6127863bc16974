#pragma once

#include "core/ops/Convention.h"
#include "core/ops/matrices/Matrices.h"

/// Singular values, and the eigenvalues of symmetric matrices. Their gradients can be differentiated again. That of a
/// vector divides by the gaps between the values, so it is not finite where two are equal, except in TensorFlow.
namespace backstep::ops {

/// a = u @ diag(values) @ vt
struct Svd {
    /// If `isFull`, `u` and `vt` are square. The vectors that are added for this get no gradient.
    static Svd of(Expr a, bool isFull = false, Convention convention = Convention::Own);

    /// They descend.
    Expr values;
    Expr u;
    Expr vt;
};

/// a = vectors @ diag(values) @ vectors.T. Only the lower triangle is read, and the gradient is symmetric.
struct SymmetricEigen {
    static SymmetricEigen of(Expr a, Convention convention = Convention::Own);

    /// They ascend.
    Expr values;
    Expr vectors;
};

// These leave the vectors to the gradient.
Expr singularValues(Expr a);
Expr symmetricEigenvalues(Expr a);

/// left @ diag(values) @ right
Expr productAround(Expr left, Expr values, Expr right);

} // namespace backstep::ops
