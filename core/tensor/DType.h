#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace backstep {

/// Those after Float64 are *narrow*: memory and kernels hold them in one of the first five.
enum class DType : std::uint8_t {
    Bool,
    Int32,
    Int64,
    Float32,
    Float64,
    Float16,
    BFloat16,
    Int8,
    UInt8,
    Int16,
    UInt16,
    UInt32,
    UInt64,
};

constexpr bool isNarrow(DType dtype)
{
    return dtype > DType::Float64;
}

/// Float16 or BFloat16.
constexpr bool isHalf(DType dtype)
{
    return dtype == DType::Float16 || dtype == DType::BFloat16;
}

/// The type whose elements stand for those of `dtype`: as the same numbers, but for uint64, which keeps its bits.
constexpr DType heldAs(DType dtype)
{
    if (!isNarrow(dtype))
        return dtype;
    if (isHalf(dtype))
        return DType::Float32;
    return dtype < DType::UInt32 ? DType::Int32 : DType::Int64;
}

constexpr bool isFloat(DType dtype)
{
    return dtype >= DType::Float32 && dtype <= DType::BFloat16;
}

constexpr bool isInteger(DType dtype)
{
    return dtype != DType::Bool && !isFloat(dtype);
}

constexpr bool isUnsigned(DType dtype)
{
    return dtype == DType::UInt8 || dtype >= DType::UInt16;
}

std::span<const DType> allDTypes();
/// "float32", as NumPy spells it.
std::string_view dtypeName(DType dtype);
/// "f32", as wires and graph text spell it.
std::string_view shortName(DType dtype);
/// Accepts either spelling.
std::optional<DType> parseDType(std::string_view name);
/// The bytes of an element of the real type, as in a file.
std::size_t packedSize(DType dtype);
/// The largest finite number. For 64-bit integers, the nearest double.
double largestOf(DType dtype);
double lowestOf(DType dtype);
/// Of a float: the gap between 1 and the next number.
double epsilonOf(DType dtype);

/// Calls `visitor` with a zero of the C++ type that holds `dtype` on the host.
template <typename Visitor>
decltype(auto) visitDType(DType dtype, Visitor&& visitor)
{
    switch (heldAs(dtype)) {
    case DType::Bool: return std::forward<Visitor>(visitor)(bool{});
    case DType::Int32: return std::forward<Visitor>(visitor)(std::int32_t{});
    case DType::Int64: return std::forward<Visitor>(visitor)(std::int64_t{});
    case DType::Float32: return std::forward<Visitor>(visitor)(float{});
    default: return std::forward<Visitor>(visitor)(double{});
    }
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

/// The bytes of an element in memory.
inline std::size_t elementSize(DType dtype)
{
    return visitDType(dtype, [](auto zero) { return sizeof zero; });
}

} // namespace backstep
