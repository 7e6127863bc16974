#pragma once

#include "core/base/ArrayRef.h"
#include "core/base/Indexing.h"
#include "core/tensor/DType.h"

#include <optional>
#include <string>
#include <vector>

namespace backstep {

/// Sizes, strides, axes or an index.
using Dims = std::vector<std::int64_t>;
using DimsRef = ArrayRef<std::int64_t>;

/// Fails on a negative size, or a count too large to address.
std::int64_t elementCount(DimsRef sizes);
Dims rowMajorStrides(DimsRef sizes);
/// NumPy's rule. Fails, naming both shapes, where they do not fit.
Dims broadcastSizes(DimsRef left, DimsRef right);
/// Turns a negative axis into a position. Fails outside [-rank, rank).
int normalizeAxis(std::int64_t axis, int rank);
/// The index of the element that comes `position`th in row-major order.
Dims unravel(std::int64_t position, DimsRef sizes);
/// "[2,3]"
std::string formatDims(DimsRef dims);

/// How elements lie in a buffer. Strides count elements, and may be zero or negative.
struct Layout {
    DType dtype = DType::Float32;
    Dims sizes;
    Dims strides;

    static Layout rowMajor(DType dtype, Dims sizes);

    int rank() const { return countOf(sizes); }
    /// Dimensions of size 1 are ignored, and an empty layout always is.
    bool isRowMajor() const;

    Layout permuted(DimsRef order) const;
    Layout broadcastTo(DimsRef newSizes) const;
    /// `length` elements, `step` apart. The caller moves the offset to the first of them.
    Layout sliced(int axis, std::int64_t length, std::int64_t step) const;
    /// Empty where no strides give the new shape, so that a copy is needed.
    std::optional<Layout> reshaped(DimsRef newSizes) const;

    /// Of complex numbers, the layout of their parts, with a new last axis of 2. Any other comes back as it is.
    Layout asPairs() const;
    /// The opposite, for pairs that lie as complex numbers do.
    Layout asComplex() const;

    bool operator==(const Layout&) const = default;
};

/// Calls `visit(offset)` for each element, in row-major order.
template <typename Visit>
void forEachOffset(DimsRef sizes, DimsRef strides, std::int64_t offset, Visit visit)
{
    Dims index(sizes.size(), 0);
    for (std::int64_t left = elementCount(sizes); left > 0; --left) {
        visit(offset);
        for (std::size_t axis = sizes.size(); axis-- > 0;) {
            offset += strides[axis];
            if (++index[axis] < sizes[axis])
                break;
            offset -= strides[axis] * sizes[axis];
            index[axis] = 0;
        }
    }
}

} // namespace backstep
