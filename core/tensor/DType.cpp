#include "core/tensor/DType.h"

#include "core/base/Error.h"

#include <algorithm>

namespace backstep {

static_assert(std::ranges::all_of(dtypeTraits, [](const DTypeTraits& row) { return &traitsOf(row.dtype) == &row; }),
              "The rows must be in the order of the enumeration.");

std::span<const DType> allDTypes()
{
    static constexpr auto all = [] {
        std::array<DType, dtypeTraits.size()> dtypes{};
        std::ranges::transform(dtypeTraits, dtypes.begin(), &DTypeTraits::dtype);
        return dtypes;
    }();
    return all;
}

std::optional<DType> parseDType(std::string_view name)
{
    for (const DTypeTraits& traits : dtypeTraits) {
        if (name == traits.name || name == traits.shortName)
            return traits.dtype;
    }
    return std::nullopt;
}

void failForComplex(DType dtype)
{
    fail("real numbers are needed, but these are {}", dtypeName(dtype));
}

} // namespace backstep
