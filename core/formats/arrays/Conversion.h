#pragma once

#include "core/ir/Type.h"

namespace backstep {

struct Converted {
    Tensor tensor;
    bool wasRounded = false;
    /// How many elements became infinite.
    std::int64_t overflows = 0;
};

/// Rounds floats to a narrower float. To half precision it rounds integers too, and lets elements overflow, as a
/// framework does. Fails on any other change of value, naming the element.
Converted convertKeepingValues(const Tensor& tensor, DType dtype);
/// Whether each element of `rounded` prints as the decimal that `original` was read from.
bool keepsDigits(const Tensor& original, const Tensor& rounded);

/// Fails where `sizes` contradicts the declared shape.
void requireShape(DimsRef sizes, const Type& type);

} // namespace backstep
