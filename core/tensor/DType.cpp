#include "core/tensor/DType.h"

#include <algorithm>
#include <array>
#include <limits>

namespace backstep {
namespace {

struct DTypeFacts {
    std::string_view name;
    std::string_view shortName;
    std::size_t packedSize;
    double lowest;
    double largest;
    double epsilon;
};

template <typename T>
constexpr DTypeFacts factsOfType(std::string_view name, std::string_view shortName)
{
    using Limits = std::numeric_limits<T>;
    return {name,
            shortName,
            sizeof(T),
            static_cast<double>(Limits::lowest()),
            static_cast<double>(Limits::max()),
            static_cast<double>(Limits::epsilon())};
}

/// In the order of the enumeration.
constexpr std::array dtypeFacts{
    factsOfType<bool>("bool", "bool"),
    factsOfType<std::int32_t>("int32", "i32"),
    factsOfType<std::int64_t>("int64", "i64"),
    factsOfType<float>("float32", "f32"),
    factsOfType<double>("float64", "f64"),
    DTypeFacts{"float16", "f16", 2, -65504, 65504, 0x1p-10},
    DTypeFacts{"bfloat16", "bf16", 2, -0x1.FEp127, 0x1.FEp127, 0x1p-7},
    factsOfType<std::int8_t>("int8", "i8"),
    factsOfType<std::uint8_t>("uint8", "u8"),
    factsOfType<std::int16_t>("int16", "i16"),
    factsOfType<std::uint16_t>("uint16", "u16"),
    factsOfType<std::uint32_t>("uint32", "u32"),
    factsOfType<std::uint64_t>("uint64", "u64"),
};
static_assert(dtypeFacts.size() == static_cast<std::size_t>(DType::UInt64) + 1);

const DTypeFacts& factsOf(DType dtype)
{
    return dtypeFacts.at(static_cast<std::size_t>(dtype));
}

} // namespace

std::span<const DType> allDTypes()
{
    static constexpr auto all = [] {
        std::array<DType, dtypeFacts.size()> dtypes{};
        std::ranges::generate(dtypes, [next = 0]() mutable { return static_cast<DType>(next++); });
        return dtypes;
    }();
    return all;
}

std::string_view dtypeName(DType dtype)
{
    return factsOf(dtype).name;
}

std::string_view shortName(DType dtype)
{
    return factsOf(dtype).shortName;
}

std::optional<DType> parseDType(std::string_view name)
{
    for (const DType dtype : allDTypes()) {
        if (name == dtypeName(dtype) || name == shortName(dtype))
            return dtype;
    }
    return std::nullopt;
}

std::size_t packedSize(DType dtype)
{
    return factsOf(dtype).packedSize;
}

double largestOf(DType dtype)
{
    return factsOf(dtype).largest;
}

double lowestOf(DType dtype)
{
    return factsOf(dtype).lowest;
}

double epsilonOf(DType dtype)
{
    return factsOf(dtype).epsilon;
}

} // namespace backstep
