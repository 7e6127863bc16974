#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace backstep {

enum class DType : std::uint8_t { Bool, Int32, Int64, Float32, Float64 };

constexpr bool isFloat(DType dtype)
{
    return dtype == DType::Float32 || dtype == DType::Float64;
}

constexpr bool isInteger(DType dtype)
{
    return dtype == DType::Int32 || dtype == DType::Int64;
}

/// "float32", as NumPy spells it.
std::string_view dtypeName(DType dtype);
/// "f32", as wires and graph text spell it.
std::string_view shortName(DType dtype);
/// Accepts either spelling.
std::optional<DType> parseDType(std::string_view name);

/// Calls `visitor` with a zero of the C++ type that holds `dtype` on the host.
template <typename Visitor>
decltype(auto) visitDType(DType dtype, Visitor&& visitor)
{
    switch (dtype) {
    case DType::Bool: return std::forward<Visitor>(visitor)(bool{});
    case DType::Int32: return std::forward<Visitor>(visitor)(std::int32_t{});
    case DType::Int64: return std::forward<Visitor>(visitor)(std::int64_t{});
    case DType::Float32: return std::forward<Visitor>(visitor)(float{});
    case DType::Float64: break;
    }
    return std::forward<Visitor>(visitor)(double{});
}

template <typename T>
constexpr DType dtypeOf()
{
    if constexpr (std::is_same_v<T, bool>) {
        return DType::Bool;
    } else if constexpr (std::is_same_v<T, std::int32_t>) {
        return DType::Int32;
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
        return DType::Int64;
    } else if constexpr (std::is_same_v<T, float>) {
        return DType::Float32;
    } else {
        static_assert(std::is_same_v<T, double>);
        return DType::Float64;
    }
}

inline std::size_t elementSize(DType dtype)
{
    return visitDType(dtype, [](auto zero) { return sizeof zero; });
}

} // namespace backstep
