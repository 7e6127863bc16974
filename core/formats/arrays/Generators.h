#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

enum class Generator : std::uint8_t { Normal, Uniform, Zeros, Ones, CoinFlips };

/// "normal", "uniform", "zeros" or "ones", in any letter case.
std::optional<Generator> findGenerator(std::string_view name);

/// A float64 tensor, or a complex128 one if `wanted` is complex. It depends on `seed` and `stream` alone, so giving one
/// input changes no other.
Tensor generate(Generator generator, DType wanted, const Dims& sizes, std::uint64_t seed, std::string_view stream);

} // namespace backstep
