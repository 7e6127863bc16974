#include "core/formats/arrays/Conversion.h"

#include "core/base/Error.h"
#include "core/formats/arrays/Literal.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

/// Holds every int64 and every float64 exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

} // namespace

Converted convertKeepingValues(const Tensor& tensor, DType dtype)
{
    const Tensor source = tensor.contiguous();
    Converted result{source.converted(dtype)};
    const std::int64_t count = dtype == source.dtype() ? 0 : source.count();
    const auto compare = [&]<typename From, typename To>(const From* before, const To* after) {
        for (std::int64_t index = 0; index < count; ++index) {
            const auto original = static_cast<Exact>(before[index]);
            const auto converted = static_cast<Exact>(after[index]);
            if (original == converted || (std::isnan(original) && std::isnan(converted)))
                continue;
            if (!isFloat(source.dtype()) || !isFloat(dtype) || std::isinf(after[index])) {
                const std::string where = source.rank() > 0 ? " at " + formatDims(unravel(index, source.sizes())) : "";
                fail("{} cannot hold the value {}{}", dtypeName(dtype), before[index], where);
            }
            result.wasRounded = true;
        }
    };
    visitDType(source.dtype(), [&]<typename From>(From) {
        visitDType(dtype, [&]<typename To>(To) { compare(source.data<From>(), result.tensor.data<To>()); });
    });
    return result;
}

bool keepsDigits(const Tensor& original, const Tensor& rounded)
{
    return std::ranges::equal(original.toDoubles(), rounded.toDoubles(), [](double before, double after) {
        return before == after || std::isnan(before) ||
               parseNumber(fmt::to_string(static_cast<float>(after))) == TypedNumber(before);
    });
}

void requireShape(DimsRef sizes, const Type& type)
{
    const auto allows = [](const Dim& dim, std::int64_t size) { return !dim.size || *dim.size == size; };
    if (type.shape && !std::ranges::equal(*type.shape, sizes, allows))
        fail("expected {}, but got shape {}", type.toString(), formatDims(sizes));
}

} // namespace backstep
