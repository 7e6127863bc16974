#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

/// Half precision, on the float32 numbers that hold it. Ties go to the even neighbour.
namespace backstep {

inline float roundToFloat16(float value)
{
    constexpr float leastNormal = 0x1p-14F;
    constexpr float leastOverflow = 65520;
    const float size = std::abs(value);
    const auto bits = std::bit_cast<std::uint32_t>(size);
    const auto normal = std::bit_cast<float>((bits + 0xFFFU + ((bits >> 13U) & 1U)) & ~0x1FFFU);
    // The floats above 0.5 lie 2^-24 apart, as the subnormal halves do.
    const float subnormal = (size + 0.5F) - 0.5F;
    const float finite = size >= leastNormal ? normal : subnormal;
    return std::copysign(size >= leastOverflow ? std::numeric_limits<float>::infinity() : finite, value);
}

inline float roundToBFloat16(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return std::isnan(value) ? value : std::bit_cast<float>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) & ~0xFFFFU);
}

} // namespace backstep
