#pragma once

#include "core/ir/Type.h"

namespace backstep {

struct Converted {
    Tensor tensor;
    bool wasRounded = false;
};

/// Rounds float64 to float32. Fails on any other change of value, overflow included, naming the element.
Converted convertKeepingValues(const Tensor& tensor, DType dtype);
/// Whether each float32 element of `rounded` prints as the decimal that `original` was read from.
bool keepsDigits(const Tensor& original, const Tensor& rounded);

/// Fails where `sizes` contradicts the declared shape.
void requireShape(DimsRef sizes, const Type& type);

} // namespace backstep
