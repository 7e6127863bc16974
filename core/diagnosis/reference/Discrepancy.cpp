#include "core/diagnosis/reference/Discrepancy.h"

#include <cfloat>
#include <cmath>

namespace backstep {
namespace {

constexpr double infiniteError = std::numeric_limits<double>::infinity();

double errorRatio(double squares, double wideSquares)
{
    if (squares == 0)
        return 0;
    const double ratio = std::sqrt(squares / wideSquares);
    return std::isnan(ratio) ? infiniteError : ratio;
}

template <typename Own, typename Wide>
Discrepancy discrepancyOfElements(const Own* own, const Wide* wide, std::int64_t count, DType dtype)
{
    constexpr double spoiling = 0.05;
    const double largest = traitsOf(dtype).largest;
    const double leastNormal = leastNormalOf(dtype);
    Discrepancy found;
    double squares = 0;
    double underflowSquares = 0;
    double ownSquares = 0;
    double wideSquares = 0;
    for (std::int64_t index = 0; index < count; ++index) {
        const double a = own[index];
        const double b = wide[index];
        const double difference = std::abs(a - b);
        const double size = std::abs(b);
        const bool isSpoiled = !(difference <= spoiling * size);
        // A number at the end of the range is a mask, which stands for Inf.
        if (!std::isfinite(b) || (!isSpoiled && size > (1 - spoiling) * largest))
            continue;
        if (isSpoiled) {
            found.spoiled.include(index, std::isnan(difference) ? infiniteError : difference);
            if (std::isinf(a) && size > (1 - spoiling) * largest) {
                found.overflows.include(index, size);
                continue;
            }
            if (size < leastNormal && std::abs(a) < leastNormal) {
                found.underflows.include(index, difference);
                underflowSquares += difference * difference;
            }
        }
        squares += difference * difference;
        ownSquares += a * a;
        wideSquares += b * b;
    }
    found.error = errorRatio(squares, wideSquares);
    found.underflowError = errorRatio(underflowSquares, wideSquares);
    found.norm = std::sqrt(ownSquares);
    found.wideNorm = std::sqrt(wideSquares);
    return found;
}

} // namespace

void Discrepancy::Subset::include(std::int64_t element, double itsSize)
{
    if (count++ == 0 || itsSize > size) {
        worst = element;
        size = itsSize;
    }
}

bool isZeroButForRounding(double norm, double wideNorm)
{
    constexpr double gainOfDigits = 1e-7;
    return std::isfinite(norm) && wideNorm < gainOfDigits * norm;
}

double leastNormalOf(DType dtype)
{
    if (dtype == DType::Float16)
        return 0x1p-14;
    return dtype == DType::Float64 ? DBL_MIN : FLT_MIN;
}

Discrepancy discrepancyOf(const Tensor& own, const Tensor& wide)
{
    if (own.sizes() != wide.sizes())
        return {.error = infiniteError, .norm = infiniteError};
    if (!isFloat(own.dtype()) || !isFloat(wide.dtype()))
        return {.error = sameBits(own, wide) ? 0.0 : 1.0};
    const Tensor a = own.asPairs().contiguous();
    const Tensor b = wide.asPairs().contiguous();
    const auto against = [&](const auto* elements) {
        return b.dtype() == DType::Float64 ? discrepancyOfElements(elements, b.data<double>(), b.count(), a.dtype())
                                           : discrepancyOfElements(elements, b.data<float>(), b.count(), a.dtype());
    };
    return a.dtype() == DType::Float64 ? against(a.data<double>()) : against(a.data<float>());
}

} // namespace backstep
