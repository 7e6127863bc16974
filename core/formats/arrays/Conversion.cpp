#include "core/formats/arrays/Conversion.h"

#include "core/base/Error.h"
#include "core/tensor/Digits.h"

#include <cmath>

namespace backstep {
namespace {

/// Holds every int64 and every float64 exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact exactElement(const Tensor& rowMajor, std::int64_t index)
{
    if (rowMajor.dtype() == DType::UInt64)
        return static_cast<std::uint64_t>(rowMajor.data<std::int64_t>()[index]);
    return visitDType(rowMajor.dtype(), [&]<typename T>(T) { return static_cast<Exact>(rowMajor.data<T>()[index]); });
}

} // namespace

Converted convertKeepingValues(const Tensor& tensor, DType dtype)
{
    if (isComplex(tensor.dtype()) && !isComplex(dtype))
        fail("{} cannot hold complex numbers", dtypeName(dtype));
    if (isComplex(dtype)) {
        Converted parts = convertKeepingValues(tensor.asPairs(), realTypeOf(dtype));
        parts.tensor = isComplex(tensor.dtype()) ? parts.tensor.asComplex() : parts.tensor.converted(dtype);
        return parts;
    }
    const Tensor source = tensor.contiguous();
    Converted result{source.converted(dtype)};
    const std::int64_t count = dtype == source.dtype() ? 0 : source.count();
    for (std::int64_t index = 0; index < count; ++index) {
        const Exact original = exactElement(source, index);
        const Exact converted = exactElement(result.tensor, index);
        if (original == converted || (std::isnan(original) && std::isnan(converted)))
            continue;
        if (!isHalf(dtype) && (!isFloat(source.dtype()) || !isFloat(dtype) || std::isinf(converted))) {
            const std::string where = source.rank() > 0 ? " at " + formatDims(unravel(index, source.sizes())) : "";
            fail("{} cannot hold the value {}{}", dtypeName(dtype), formatElement(source, index), where);
        }
        result.wasRounded = true;
        result.overflows += std::isinf(converted) ? 1 : 0;
    }
    return result;
}

bool keepsDigits(const Tensor& original, const Tensor& rounded)
{
    if (isComplex(rounded.dtype()))
        return keepsDigits(original.converted(DType::Complex128).asPairs(), rounded.asPairs());
    return std::ranges::equal(original.toDoubles(), rounded.toDoubles(), [&](double before, double after) {
        return before == after || std::isnan(before) || shortestDecimal(after, rounded.dtype()) == before;
    });
}

void requireShape(DimsRef sizes, const Type& type)
{
    const auto allows = [](const Dim& dim, std::int64_t size) { return !dim.size || *dim.size == size; };
    if (type.shape && !std::ranges::equal(*type.shape, sizes, allows))
        fail("expected {}, but got shape {}", type.toString(), formatDims(sizes));
}

} // namespace backstep
