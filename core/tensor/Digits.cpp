#include "core/tensor/Digits.h"

#include "core/tensor/Halves.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace backstep {
namespace {

template <typename Number, typename... Format>
double throughDecimal(Number number, Format... format)
{
    std::array<char, 32> text{};
    double read = 0;
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), number, format...).ptr, read);
    return read;
}

} // namespace

double shortestDecimal(double value, DType dtype)
{
    if (heldAs(dtype) != DType::Float32 || !std::isfinite(value) ||
        (std::abs(value) < 1e6 && value == std::round(value)))
        return value;
    constexpr int mostHalfDigits = 5;
    const auto round = dtype == DType::Float16 ? roundToFloat16 : roundToBFloat16;
    for (int digits = 1; isHalf(dtype) && digits <= mostHalfDigits; ++digits) {
        // Above a power of two the gap is wider, so the next decimal up may do where the nearest does not.
        for (const double start : {value, value * (1 + traitsOf(dtype).epsilon / 2)}) {
            const double decimal = throughDecimal(start, std::chars_format::scientific, digits - 1);
            if (round(static_cast<float>(decimal)) == value)
                return decimal;
        }
    }
    return throughDecimal(static_cast<float>(value), std::chars_format::scientific);
}

std::string joinComplex(std::string_view real, std::string_view imaginary)
{
    return fmt::format("{}{}{}j", real, imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::string formatElement(const Tensor& tensor, std::int64_t offset)
{
    if (isComplex(tensor.dtype()))
        return joinComplex(formatElement(tensor.asPairs(), 2 * offset),
                           formatElement(tensor.asPairs(), 2 * offset + 1));
    if (tensor.dtype() == DType::UInt64)
        return std::to_string(static_cast<std::uint64_t>(tensor.data<std::int64_t>()[offset]));
    if (isHalf(tensor.dtype()))
        return fmt::format("{}", shortestDecimal(tensor.data<float>()[offset], tensor.dtype()));
    return visitDType(tensor.dtype(), [&]<typename T>(T) { return fmt::format("{}", tensor.data<T>()[offset]); });
}

} // namespace backstep
