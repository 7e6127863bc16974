#include "core/tensor/Layout.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"

#include <fmt/format.h>

#include <numeric>

namespace backstep {

std::int64_t elementCount(DimsRef sizes)
{
    constexpr std::int64_t addressable = std::int64_t{1} << 48;
    if (sizes.size() > limits::rank)
        fail("a shape has {} axes, and the limit is {}", sizes.size(), limits::rank);
    std::int64_t product = 1;
    bool empty = false;
    for (const std::int64_t size : sizes) {
        if (size < 0)
            fail("shape {} has a negative size", formatDims(sizes));
        empty = empty || size == 0;
        if (__builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) || product > addressable)
            fail("shape {} has too many elements", formatDims(sizes));
    }
    return empty ? 0 : product;
}

Dims rowMajorStrides(DimsRef sizes)
{
    Dims strides(sizes.size(), 1);
    for (std::size_t axis = sizes.size(); axis-- > 1;)
        strides[axis - 1] = strides[axis] * std::max<std::int64_t>(sizes[axis], 1);
    return strides;
}

Dims broadcastSizes(DimsRef left, DimsRef right)
{
    const bool leftIsLonger = left.size() >= right.size();
    const DimsRef shorter = leftIsLonger ? right : left;
    Dims result = (leftIsLonger ? left : right).vec();
    const std::size_t lead = result.size() - shorter.size();
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        std::int64_t& size = result[lead + axis];
        if (size == 1)
            size = shorter[axis];
        else if (shorter[axis] != 1 && shorter[axis] != size)
            fail("shapes {} and {} do not broadcast", formatDims(left), formatDims(right));
    }
    return result;
}

int normalizeAxis(std::int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        fail("axis {} is out of range for a tensor of rank {}", axis, rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims unravel(std::int64_t position, DimsRef sizes)
{
    Dims index(sizes.size());
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        index[axis] = position % sizes[axis];
        position /= sizes[axis];
    }
    return index;
}

std::string formatDims(DimsRef dims)
{
    return fmt::format("[{}]", fmt::join(dims, ","));
}

Layout Layout::rowMajor(DType dtype, Dims sizes)
{
    elementCount(sizes); // Refuses sizes whose strides would overflow.
    Dims strides = rowMajorStrides(sizes);
    return {dtype, std::move(sizes), std::move(strides)};
}

bool Layout::isRowMajor() const
{
    if (elementCount(sizes) == 0)
        return true;
    std::int64_t expected = 1;
    for (int axis = rank() - 1; axis >= 0; --axis) {
        if (sizes[axis] != 1 && strides[axis] != expected)
            return false;
        expected *= sizes[axis];
    }
    return true;
}

Layout Layout::permuted(DimsRef order) const
{
    Dims axes(sizes.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes))
        fail("{} is no permutation of the axes of shape {}", formatDims(order), formatDims(sizes));
    Layout result{dtype};
    for (const std::int64_t axis : order) {
        result.sizes.push_back(sizes[axis]);
        result.strides.push_back(strides[axis]);
    }
    return result;
}

Layout Layout::broadcastTo(DimsRef newSizes) const
{
    if (!newSizes.equals(broadcastSizes(sizes, newSizes)))
        fail("shape {} does not broadcast to {}", formatDims(sizes), formatDims(newSizes));
    Layout result{dtype, newSizes.vec(), Dims(newSizes.size(), 0)};
    const int lead = result.rank() - rank();
    for (int axis = 0; axis < rank(); ++axis) {
        if (sizes[axis] == newSizes[lead + axis])
            result.strides[lead + axis] = strides[axis];
    }
    return result;
}

Layout Layout::sliced(int axis, std::int64_t length, std::int64_t step) const
{
    Layout result = *this;
    result.sizes[axis] = length;
    if (length > 1)
        result.strides[axis] *= step;
    return result;
}

std::optional<Layout> Layout::reshaped(DimsRef newSizes) const
{
    if (elementCount(newSizes) != elementCount(sizes))
        fail("shape {} cannot be reshaped to {}", formatDims(sizes), formatDims(newSizes));
    Layout result = rowMajor(dtype, newSizes.vec());
    if (isRowMajor())
        return result;

    // From the last axis on, cut the new axes out of runs of old ones that are evenly spaced.
    int source = rank() - 1;
    std::int64_t available = 1;
    std::int64_t stride = 1;
    for (int axis = result.rank() - 1; axis >= 0; --axis) {
        while (available % newSizes[axis] != 0) {
            if (available == 1)
                stride = strides[source];
            else if (sizes[source] != 1 && strides[source] != stride * available)
                return std::nullopt;
            available *= sizes[source--];
        }
        result.strides[axis] = stride;
        stride *= newSizes[axis];
        available /= newSizes[axis];
    }
    return result;
}

Layout Layout::asPairs() const
{
    if (!isComplex(dtype))
        return *this;
    Layout pairs{realTypeOf(dtype), sizes, strides};
    for (std::int64_t& stride : pairs.strides)
        stride *= 2;
    pairs.sizes.push_back(2);
    pairs.strides.push_back(1);
    return pairs;
}

Layout Layout::asComplex() const
{
    Layout complex{complexTypeOf(dtype), sizes, strides};
    complex.sizes.pop_back();
    complex.strides.pop_back();
    for (std::int64_t& stride : complex.strides)
        stride /= 2;
    return complex;
}

} // namespace backstep
