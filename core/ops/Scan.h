#pragma once

#include "core/primitives/Expr.h"

namespace backstep::ops {

/// Each element combined with all before it. `combine` takes the earlier one first, and must be associative.
/// The work is linear in the length of the axis, and the number of kernels logarithmic.
prim::Expr scanned(prim::Expr x, std::int64_t axis, prim::Expr (*combine)(prim::Expr, prim::Expr));
/// With no division, so that zeros have their gradient.
prim::Expr cumulativeProduct(prim::Expr x, std::int64_t axis);

} // namespace backstep::ops
