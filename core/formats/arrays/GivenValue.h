#pragma once

#include "core/ir/Type.h"

namespace backstep {

/// A row-major host tensor that a user gave, and what they should be told about it.
struct GivenValue {
    Tensor tensor;
    std::vector<std::string> notices;
};

/// Reads the VALUE of `--input NAME=VALUE` or of the debugger's `set NAME = VALUE`: a literal, a file
/// of arrays, a .csv file, or a generator such as `normal(2,8)`. The result has what `type` declares.
/// `name` is for messages, picks the array in an archive, and with `seed` decides the random numbers.
GivenValue parseValue(std::string_view text, std::string_view name, const Type& type, std::uint64_t seed = 0);

/// For numbers from text, which have no type of their own: 0.1 is as good a float32 as it is a float64.
GivenValue fitNumbers(const Tensor& numbers, const Type& type);
/// Converts an array to what `type` declares: floats are rounded with a notice, and any other change is refused.
GivenValue fitArray(const Tensor& array, std::string_view name, const Type& type);

/// For a message: "'a', 'b' and 3 more".
std::string listNames(const std::vector<std::string>& names);

} // namespace backstep
