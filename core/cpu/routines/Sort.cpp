#include "core/cpu/routines/Routines.h"

#include <bit>
#include <cmath>
#include <limits>

namespace backstep::cpu {
namespace {

/// An integer that orders as the element does. Both zeros have one key, and so have all NaNs.
template <typename T>
std::int64_t sortKey(T element)
{
    if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(element))
            return std::numeric_limits<std::int64_t>::max();
        const auto magnitude = std::bit_cast<std::int64_t>(std::abs(static_cast<double>(element)));
        return element < 0 ? -magnitude : magnitude;
    } else {
        return element;
    }
}

} // namespace

EntryFunction prepareSort(const Routine& routine, DType dtype)
{
    const std::int64_t length = routine.operands.front().front();
    const std::int64_t wanted = routine.resultLength();
    const std::int64_t inversion = routine.options.front() != 0 ? -1 : 0;
    return [=](const Entry& entry) {
        // With its position, no element equals another, so any way of sorting is stable.
        std::vector<std::pair<std::int64_t, std::int64_t>> keyed(length);
        visitDType(dtype, [&]<typename T>(T) {
            for (std::int64_t position = 0; position < length; ++position)
                keyed[position] = {sortKey(entry.operand<T>(0)[position]) ^ inversion, position};
        });
        std::nth_element(keyed.begin(), keyed.begin() + wanted, keyed.end());
        std::sort(keyed.begin(), keyed.begin() + wanted);
        for (std::int64_t place = 0; place < wanted; ++place)
            entry.result<std::int64_t>()[place] = keyed[place].second;
    };
}

} // namespace backstep::cpu
