#pragma once

#include <limits>
#include <type_traits>

namespace backstep {

/// A C cast, made total: a float that no integer holds (NaN too) gives the lowest one, as x86 and
/// so PyTorch do.
template <typename To, typename From>
To convertElement(From value)
{
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        constexpr To lowest = std::numeric_limits<To>::lowest();
        constexpr From bound = -static_cast<From>(lowest);
        return value >= -bound && value < bound ? static_cast<To>(value) : lowest;
    } else {
        return static_cast<To>(value);
    }
}

} // namespace backstep
