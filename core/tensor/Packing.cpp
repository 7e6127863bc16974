#include "core/tensor/Packing.h"

#include "core/base/Error.h"
#include "core/tensor/Halves.h"

#include <cstring>

namespace backstep {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint16_t halfSignBit = 0x8000;
constexpr std::uint16_t float16Infinity = 0x7C00;
constexpr std::uint32_t float16ExponentShift = (127U - 15U) << 23U;

float decodeFloat16(std::uint16_t bits)
{
    const std::uint32_t size = bits & ~halfSignBit;
    float value = std::bit_cast<float>((size << 13U) + float16ExponentShift);
    if (size < 0x400U)
        value = static_cast<float>(size) * 0x1p-24F;
    else if (size >= float16Infinity)
        value = std::bit_cast<float>((size << 13U) | 0x7F800000U);
    return (bits & halfSignBit) != 0 ? -value : value;
}

std::uint16_t encodeFloat16(float value)
{
    const float size = std::abs(roundToFloat16(value));
    std::uint32_t bits = (std::bit_cast<std::uint32_t>(size) - float16ExponentShift) >> 13U;
    if (size < 0x1p-14F)
        bits = static_cast<std::uint32_t>(size * 0x1p24F);
    else if (!std::isfinite(size))
        bits = float16Infinity | (std::isnan(size) ? 0x200U : 0U);
    return static_cast<std::uint16_t>(bits | (std::signbit(value) ? halfSignBit : 0U));
}

float decodeBFloat16(std::uint16_t bits)
{
    return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

std::uint16_t encodeBFloat16(float value)
{
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(roundToBFloat16(value)) >> 16U;
    return static_cast<std::uint16_t>(std::isnan(value) ? bits | 0x40U : bits);
}

/// Neither side needs to be aligned.
template <typename From, typename To>
void recode(const void* source, void* target, std::size_t count, To (*convert)(From))
{
    for (std::size_t i = 0; i < count; ++i) {
        From from{};
        std::memcpy(&from, static_cast<const std::byte*>(source) + i * sizeof from, sizeof from);
        const To to = convert(from);
        std::memcpy(static_cast<std::byte*>(target) + i * sizeof to, &to, sizeof to);
    }
}

template <typename To, typename From>
To castElement(From value)
{
    return static_cast<To>(value);
}

} // namespace

std::string packElements(const Tensor& tensor)
{
    const Tensor source = tensor.contiguous();
    const std::byte* held = source.bytes().data();
    const auto count = static_cast<std::size_t>(source.count());
    std::string packed(count * traitsOf(source.dtype()).packedSize, '\0');
    switch (source.dtype()) {
    case DType::Float16: recode(held, packed.data(), count, encodeFloat16); break;
    case DType::BFloat16: recode(held, packed.data(), count, encodeBFloat16); break;
    case DType::Int8:
    case DType::UInt8: recode(held, packed.data(), count, castElement<std::uint8_t, std::int32_t>); break;
    case DType::Int16:
    case DType::UInt16: recode(held, packed.data(), count, castElement<std::uint16_t, std::int32_t>); break;
    case DType::UInt32: recode(held, packed.data(), count, castElement<std::uint32_t, std::int64_t>); break;
    default: std::ranges::copy(source.bytes(), reinterpret_cast<std::byte*>(packed.data()));
    }
    return packed;
}

Tensor unpackElements(DType dtype, Dims sizes, std::string_view packed)
{
    const auto count = static_cast<std::size_t>(elementCount(sizes));
    if (packed.size() % traitsOf(dtype).packedSize != 0 || packed.size() / traitsOf(dtype).packedSize != count)
        fail("{} bytes do not fill {}", packed.size(), formatType(dtype, sizes));
    Tensor result = Tensor::uninitialized(dtype, std::move(sizes));
    unpackElements(dtype, packed, result.writableBytes());
    return result;
}

void unpackElements(DType dtype, std::string_view packed, std::span<std::byte> held)
{
    const std::size_t count = packed.size() / traitsOf(dtype).packedSize;
    assert(held.size() == count * elementSize(dtype));
    const char* source = packed.data();
    switch (dtype) {
    case DType::Bool: recode(source, held.data(), count, castElement<bool, std::uint8_t>); break;
    case DType::Float16: recode(source, held.data(), count, decodeFloat16); break;
    case DType::BFloat16: recode(source, held.data(), count, decodeBFloat16); break;
    case DType::Int8: recode(source, held.data(), count, castElement<std::int32_t, std::int8_t>); break;
    case DType::UInt8: recode(source, held.data(), count, castElement<std::int32_t, std::uint8_t>); break;
    case DType::Int16: recode(source, held.data(), count, castElement<std::int32_t, std::int16_t>); break;
    case DType::UInt16: recode(source, held.data(), count, castElement<std::int32_t, std::uint16_t>); break;
    case DType::UInt32: recode(source, held.data(), count, castElement<std::int64_t, std::uint32_t>); break;
    default: std::ranges::copy(packed, reinterpret_cast<char*>(held.data()));
    }
}

} // namespace backstep
