#pragma once

#include "core/ops/Family.h"

/// Discrete Fourier transforms of the last axis, which is not empty. Each result is multiplied by `scale`, and by
/// nothing else.
namespace backstep::ops {

/// The sign of the exponent is negative going forwards.
enum class FourierDirection : std::uint8_t { Forward, Inverse };

/// Of complex numbers.
Expr fourierTransform(Expr z, FourierDirection direction, double scale = 1);
/// The first n / 2 + 1 frequencies of n real numbers. The others are their conjugates.
Expr halfSpectrumOf(Expr x, double scale = 1);
/// The inverse transform of the spectrum that begins with `half`, which has `length` / 2 + 1 frequencies. It is real,
/// so the imaginary parts of frequencies that are their own mirror images are ignored.
Expr signalOfHalfSpectrum(Expr half, std::int64_t length, double scale = 1);

/// Cuts `axis` to `length`, or extends it with zeros.
Expr withSamples(Expr x, int axis, std::int64_t length);
/// Fails, naming `what`, unless `length` is at least `least` and not beyond any signal's.
std::int64_t lengthWithin(std::int64_t length, std::int64_t least, std::string_view what);

} // namespace backstep::ops
