#pragma once

#include "core/tensor/DType.h"

namespace backstep {

/// Where `erfc` is a continued fraction, and how long that is. The operator and its export to ONNX share these.
struct ErfcTail {
    /// Up to here, 1 - erf(x) loses no more than two digits.
    double start = 0;
    /// So many reach the precision of the dtype at `start`.
    int terms = 0;
    /// From here on the result is 0 in every dtype.
    static constexpr double End = 28;
};

constexpr ErfcTail erfcTailFor(DType dtype)
{
    return dtype == DType::Float64 ? ErfcTail{1.75, 32} : ErfcTail{1.25, 12};
}

} // namespace backstep
