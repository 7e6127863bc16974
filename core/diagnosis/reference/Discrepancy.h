#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

/// How a tensor differs from the same one in a wider run. Only elements that are finite there count.
struct Discrepancy {
    /// Some of the elements.
    struct Subset {
        std::int64_t count = 0;
        /// The one that is furthest out, in row-major order.
        std::int64_t worst = 0;
        double size = 0;

        void include(std::int64_t element, double itsSize);
    };

    /// The norm of the difference over that of the wide tensor, apart from `overflows`. Infinite for another shape, and
    /// for any other NaN or Inf. Integers and bools have 0 or 1.
    double error = 0;
    /// The part of that which is due to `underflows`.
    double underflowError = 0;
    double norm = 0;
    double wideNorm = 0;
    /// Those that are off by over a twentieth of their own size. `size` is the difference.
    Subset spoiled;
    /// Of those, the ones that are too large and too small for their type.
    Subset overflows;
    Subset underflows;
};

/// Of host tensors. A complex number counts as its two parts.
Discrepancy discrepancyOf(const Tensor& own, const Tensor& wide);
/// Float64 leaves a billionth of the noise of float32 in a result that is truly 0, as a solver's residual is.
bool isZeroButForRounding(double norm, double wideNorm);
/// The least positive number that has all its digits.
double leastNormalOf(DType dtype);

} // namespace backstep
