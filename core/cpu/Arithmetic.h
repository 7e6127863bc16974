#pragma once

#include <cmath>
#include <type_traits>

/// Arithmetic on single elements, as Primitive.h defines it.
namespace backstep::cpu {

/// Signed overflow is undefined, so integers compute in their unsigned twin.
template <typename T>
auto wrapping(T value)
{
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
        return static_cast<std::make_unsigned_t<T>>(value);
    else
        return value;
}

constexpr auto add = []<typename T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); };
constexpr auto subtract = []<typename T>(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); };
constexpr auto negate = []<typename T>(T a) { return static_cast<T>(-wrapping(a)); };
constexpr auto multiply = []<typename T>(T a, T b) {
    if constexpr (std::is_same_v<T, bool>)
        return a && b;
    else
        return static_cast<T>(wrapping(a) * wrapping(b));
};

constexpr auto maximum = []<typename T>(T a, T b) {
    const T larger = a > b ? a : b;
    return std::isnan(a) ? a : larger;
};
constexpr auto minimum = []<typename T>(T a, T b) {
    const T smaller = a < b ? a : b;
    return std::isnan(a) ? a : smaller;
};

} // namespace backstep::cpu
