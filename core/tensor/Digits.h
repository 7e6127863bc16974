#pragma once

#include "core/tensor/Tensor.h"

/// Elements as text, with as few digits as tell them from their neighbours in their own dtype.
namespace backstep {

/// `value`, an element of `dtype`, as the double with those digits: 0.1 for the float16 0.0999755859375.
/// A whole number that is short stays as it is, so that the largest float16 reads 65504 and not 65500.
double shortestDecimal(double value, DType dtype);

/// The element of a host tensor that lies `offset` after its first: "0.1", "2", "true", "-inf", "1+2j".
std::string formatElement(const Tensor& tensor, std::int64_t offset = 0);

/// "1.5-2j", from the texts of its parts.
std::string joinComplex(std::string_view real, std::string_view imaginary);

} // namespace backstep
