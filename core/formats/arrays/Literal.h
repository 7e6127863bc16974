#pragma once

#include "core/tensor/Tensor.h"

#include <variant>

namespace backstep {

using TypedNumber = std::variant<bool, std::int64_t, std::uint64_t, double>;

std::string_view trimmed(std::string_view text);
/// "3", "+1.5e-3", "True", "NaN", "-inf", in any letter case. Empty for anything else.
std::optional<TypedNumber> parseNumber(std::string_view text);
/// Of type bool, int64, uint64 or float64: the first that holds them all.
Tensor tensorOfNumbers(const std::vector<TypedNumber>& numbers, const Dims& sizes);
/// A number, or lists of them in brackets or parentheses: "[[1, 2], [3, 4.5]]". With a number such as 1+2j, it is
/// complex128.
Tensor parseLiteral(std::string_view text);

} // namespace backstep
