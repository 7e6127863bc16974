#include "core/formats/arrays/Elements.h"

#include "core/base/Error.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace backstep {
namespace {

static_assert(std::endian::native == std::endian::little);

float widenHalf(std::uint32_t bits)
{
    const int exponent = static_cast<int>(bits >> 10U & 0x1fU);
    const std::uint32_t fraction = bits & 0x3ffU;
    float magnitude = std::bit_cast<float>(0x7f800000U | fraction << 13U);
    if (exponent == 0)
        magnitude = std::ldexp(static_cast<float>(fraction), -24);
    else if (exponent < 0x1f)
        magnitude = std::ldexp(static_cast<float>(fraction | 0x400U), exponent - 25);
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

template <typename T>
T decodeElement(ElementFormat format, std::uint64_t bits)
{
    using Kind = ElementFormat::Kind;
    if constexpr (std::is_same_v<T, double>) {
        return std::bit_cast<double>(bits);
    } else if constexpr (std::is_same_v<T, float>) {
        const auto low = static_cast<std::uint32_t>(bits);
        if (format.kind == Kind::BrainFloat)
            return std::bit_cast<float>(low << 16U);
        return format.size == 2 ? widenHalf(low) : std::bit_cast<float>(low);
    } else {
        if (format.kind == Kind::Unsigned && !std::in_range<std::int64_t>(bits))
            fail("the value {} does not fit int64", bits);
        const int unusedBits = format.kind == Kind::Signed ? 64 - 8 * format.size : 0;
        return static_cast<T>(static_cast<std::int64_t>(bits << unusedBits) >> unusedBits);
    }
}

} // namespace

DType ElementFormat::dtype() const
{
    switch (kind) {
    case Kind::Bool: return DType::Bool;
    case Kind::Signed: return size <= 4 ? DType::Int32 : DType::Int64;
    case Kind::Unsigned: return size < 4 ? DType::Int32 : DType::Int64;
    case Kind::Float:
    case Kind::BrainFloat: break;
    }
    return size <= 4 ? DType::Float32 : DType::Float64;
}

Tensor decodeElements(ElementFormat format, const Dims& sizes, std::string_view bytes)
{
    const std::int64_t needed = elementCount(sizes) * format.size;
    if (needed != std::ssize(bytes))
        fail("shape {} needs {} bytes of data, but there are {}", formatDims(sizes), needed, bytes.size());
    Tensor tensor = Tensor::uninitialized(format.dtype(), sizes);
    const bool isNative = (format.kind == ElementFormat::Kind::Float || format.kind == ElementFormat::Kind::Signed) &&
                          format.size >= 4 && !format.isBigEndian;
    if (isNative) {
        std::memcpy(tensor.writableBytes().data(), bytes.data(), bytes.size());
        return tensor;
    }
    visitDType(tensor.dtype(), [&]<typename T>(T) {
        for (T& element : tensor.writable<T>()) {
            element = decodeElement<T>(format, decodeUnsigned(bytes.substr(0, format.size), format.isBigEndian));
            bytes.remove_prefix(format.size);
        }
    });
    return tensor;
}

void appendElements(std::string& bytes, const Tensor& tensor)
{
    const Tensor rowMajor = tensor.contiguous();
    bytes.append(reinterpret_cast<const char*>(rowMajor.bytes().data()), rowMajor.bytes().size());
}

std::uint64_t decodeUnsigned(std::string_view bytes, bool isBigEndian)
{
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < bytes.size(); ++index)
        value = value << 8U | static_cast<unsigned char>(bytes[isBigEndian ? index : bytes.size() - 1 - index]);
    return value;
}

void appendLittleEndian(std::string& bytes, std::uint64_t value, int size)
{
    for (int index = 0; index < size; ++index, value >>= 8U)
        bytes += static_cast<char>(value & 0xffU);
}

} // namespace backstep
