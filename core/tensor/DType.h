#pragma once

#include <array>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace backstep {

/// Each has a row in `dtypeTraits`.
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
    Complex64,
    Complex128,
};

struct DTypeTraits {
    enum class Kind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex };

    DType dtype;
    /// "float32", as NumPy spells it.
    std::string_view name;
    /// "f32", as wires and graph text spell it.
    std::string_view shortName;
    Kind kind;
    /// The type that holds it in memory: as the same numbers, but for uint64, which keeps its bits.
    DType held;
    /// The bytes of an element in a file.
    std::size_t packedSize;
    /// The finite range. For 64-bit integers these are the nearest doubles, and for complex numbers those of a part.
    double lowest;
    double largest;
    /// The gap between 1 and the next float.
    double epsilon = 0;
};

inline constexpr std::array dtypeTraits = [] {
    using enum DType;
    using Kind = DTypeTraits::Kind;
    return std::to_array<DTypeTraits>({
        {Bool, "bool", "bool", Kind::Bool, Bool, 1, 0, 1},
        {Int32, "int32", "i32", Kind::Signed, Int32, 4, -0x1p31, 0x1p31 - 1},
        {Int64, "int64", "i64", Kind::Signed, Int64, 8, -0x1p63, 0x1p63},
        {Float32, "float32", "f32", Kind::Float, Float32, 4, -FLT_MAX, FLT_MAX, FLT_EPSILON},
        {Float64, "float64", "f64", Kind::Float, Float64, 8, -DBL_MAX, DBL_MAX, DBL_EPSILON},
        {Float16, "float16", "f16", Kind::Float, Float32, 2, -65504, 65504, 0x1p-10},
        {BFloat16, "bfloat16", "bf16", Kind::Float, Float32, 2, -0x1.FEp127, 0x1.FEp127, 0x1p-7},
        {Int8, "int8", "i8", Kind::Signed, Int32, 1, -128, 127},
        {UInt8, "uint8", "u8", Kind::Unsigned, Int32, 1, 0, 255},
        {Int16, "int16", "i16", Kind::Signed, Int32, 2, -32768, 32767},
        {UInt16, "uint16", "u16", Kind::Unsigned, Int32, 2, 0, 65535},
        {UInt32, "uint32", "u32", Kind::Unsigned, Int64, 4, 0, 0x1p32 - 1},
        {UInt64, "uint64", "u64", Kind::Unsigned, Int64, 8, 0, 0x1p64},
        {Complex64, "complex64", "c64", Kind::Complex, Complex64, 8, -FLT_MAX, FLT_MAX, FLT_EPSILON},
        {Complex128, "complex128", "c128", Kind::Complex, Complex128, 16, -DBL_MAX, DBL_MAX, DBL_EPSILON},
    });
}();

constexpr const DTypeTraits& traitsOf(DType dtype)
{
    return dtypeTraits[static_cast<std::size_t>(dtype)];
}

constexpr DType heldAs(DType dtype)
{
    return traitsOf(dtype).held;
}

/// Whether it is held in a wider type.
constexpr bool isNarrow(DType dtype)
{
    return heldAs(dtype) != dtype;
}

constexpr bool isComplex(DType dtype)
{
    return traitsOf(dtype).kind == DTypeTraits::Kind::Complex;
}

constexpr bool isRealFloat(DType dtype)
{
    return traitsOf(dtype).kind == DTypeTraits::Kind::Float;
}

/// Real or complex: the dtypes that have gradients, and that can hold a NaN.
constexpr bool isFloat(DType dtype)
{
    return isRealFloat(dtype) || isComplex(dtype);
}

/// The dtype of the parts of a complex number. Any other comes back as it is.
constexpr DType realTypeOf(DType dtype)
{
    if (!isComplex(dtype))
        return dtype;
    return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

/// The complex dtype that PyTorch pairs with `dtype`.
constexpr DType complexTypeOf(DType dtype)
{
    return realTypeOf(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

/// How many numbers make up an element.
constexpr int partCount(DType dtype)
{
    return isComplex(dtype) ? 2 : 1;
}

constexpr bool isHalf(DType dtype)
{
    return isFloat(dtype) && traitsOf(dtype).packedSize == 2;
}

constexpr bool isUnsigned(DType dtype)
{
    return traitsOf(dtype).kind == DTypeTraits::Kind::Unsigned;
}

constexpr bool isInteger(DType dtype)
{
    return traitsOf(dtype).kind == DTypeTraits::Kind::Signed || isUnsigned(dtype);
}

constexpr std::string_view dtypeName(DType dtype)
{
    return traitsOf(dtype).name;
}

std::span<const DType> allDTypes();
/// Accepts either spelling.
std::optional<DType> parseDType(std::string_view name);

[[noreturn]] void failForComplex(DType dtype);

/// Calls `visitor` with a zero of the C++ type that holds `dtype` on the host. Fails for complex numbers.
template <typename Visitor>
decltype(auto) visitDType(DType dtype, Visitor&& visitor)
{
    switch (heldAs(dtype)) {
    case DType::Bool: return std::forward<Visitor>(visitor)(bool{});
    case DType::Int32: return std::forward<Visitor>(visitor)(std::int32_t{});
    case DType::Int64: return std::forward<Visitor>(visitor)(std::int64_t{});
    case DType::Float32: return std::forward<Visitor>(visitor)(float{});
    case DType::Float64: return std::forward<Visitor>(visitor)(double{});
    default: failForComplex(dtype);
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
    return traitsOf(heldAs(dtype)).packedSize;
}

} // namespace backstep
