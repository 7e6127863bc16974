#include "core/tensor/StrideProperties.h"

#include <fmt/format.h>

#include <numeric>

namespace backstep {
namespace {

std::vector<int> lastDimensionFirst(int rank)
{
    std::vector<int> order(rank);
    std::iota(order.rbegin(), order.rend(), 0);
    return order;
}

std::optional<std::vector<int>> channelsLastOrder(DimsRef sizes, DimsRef strides)
{
    if ((sizes.size() != 4 && sizes.size() != 5) || strides[1] == 0)
        return std::nullopt;
    std::vector<int> order = sizes.size() == 4 ? std::vector{1, 3, 2, 0} : std::vector{1, 4, 3, 2, 0};
    std::int64_t extent = 0;
    for (const int dimension : order) {
        // Where everything but the batch has size 1, row-major is as good a reading, and wins.
        const bool isAmbiguous = dimension == 0 && extent == strides[1];
        if (sizes[dimension] == 0 || strides[dimension] < extent || isAmbiguous)
            return std::nullopt;
        extent = strides[dimension] * sizes[dimension];
    }
    return order;
}

bool hasExactRowMajorStrides(DimsRef sizes, DimsRef strides)
{
    std::int64_t extent = 1;
    for (std::size_t axis = sizes.size(); axis-- > 0; extent *= sizes[axis]) {
        if (strides[axis] != extent)
            return false;
    }
    return true;
}

/// An insertion sort that steps over broadcast dimensions, which no strict order could express.
void sortByStride(std::vector<int>& order, DimsRef sizes, DimsRef strides)
{
    for (int next = 1; next < countOf(order); ++next) {
        for (int moving = next, earlier = next - 1; earlier >= 0; --earlier) {
            const int left = order[earlier];
            const int right = order[moving];
            if (strides[left] == 0 || strides[right] == 0)
                continue;
            if (strides[left] < strides[right])
                break;
            if (strides[left] > strides[right] || sizes[left] > sizes[right]) {
                std::swap(order[earlier], order[moving]);
                moving = earlier;
            }
        }
    }
}

bool mayOverlap(DimsRef sizes, DimsRef strides)
{
    std::vector<int> order = lastDimensionFirst(countOf(sizes));
    std::ranges::stable_sort(order, {}, [&](int dimension) { return strides[dimension]; });
    const auto overlaps = [&](int inner, int outer) {
        return sizes[outer] != 1 && strides[outer] < strides[inner] * sizes[inner];
    };
    return std::ranges::adjacent_find(order, overlaps) != order.end();
}

template <typename T>
std::optional<T> agreed(const std::optional<T>& left, const std::optional<T>& right)
{
    return left == right ? left : std::nullopt;
}

template <typename T>
std::string numberOrUnknown(const std::optional<T>& field)
{
    return field ? fmt::to_string(*field) : "?";
}

} // namespace

StrideProperties StrideProperties::of(DimsRef sizes, DimsRef strides)
{
    std::vector<int> order = lastDimensionFirst(countOf(sizes));
    bool overlaps = false;
    if (auto channelsLast = channelsLastOrder(sizes, strides)) {
        order = std::move(*channelsLast);
    } else if (!hasExactRowMajorStrides(sizes, strides)) {
        sortByStride(order, sizes, strides);
        overlaps = mayOverlap(sizes, strides);
    }

    const bool isRowMajor = Layout{DType::Float32, sizes.vec(), strides.vec()}.isRowMajor();
    std::vector<Stride> places;
    std::int64_t extent = 1;
    for (const int dimension : order) {
        const std::int64_t stride = strides[dimension];
        const bool follows = stride == 1 || (stride != 0 && stride == extent);
        places.push_back({dimension, isRowMajor || (follows && !overlaps), stride});
        extent = stride * sizes[dimension];
    }
    return {std::move(places)};
}

StrideProperties StrideProperties::merged(const StrideProperties& other) const
{
    if (!entries || !other.entries || entries->size() != other.entries->size())
        return {};
    std::vector<Stride> places;
    std::ranges::transform(*entries, *other.entries, std::back_inserter(places), [](const Stride& a, const Stride& b) {
        return Stride{agreed(a.dimension, b.dimension), agreed(a.contiguous, b.contiguous), agreed(a.stride, b.stride)};
    });
    return {std::move(places)};
}

std::string StrideProperties::toString() const
{
    if (!entries)
        return "?";
    std::vector<std::string> places;
    for (const Stride& entry : *entries) {
        char flag = '?';
        if (entry.contiguous)
            flag = *entry.contiguous ? 'T' : 'F';
        places.push_back(
            fmt::format("({},{},{})", numberOrUnknown(entry.dimension), flag, numberOrUnknown(entry.stride)));
    }
    return fmt::to_string(fmt::join(places, " "));
}

} // namespace backstep
