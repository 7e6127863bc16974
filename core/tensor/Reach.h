#pragma once

#include "core/tensor/Layout.h"

#include <algorithm>
#include <cstdlib>

namespace backstep {

/// The memory that a strided view reaches, in elements from its first one.
struct Reach {
    /// Zero or negative.
    std::int64_t first = 0;
    std::int64_t count = 0;

    static Reach of(DimsRef sizes, DimsRef strides)
    {
        Reach reach{0, 1};
        for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
            if (sizes[axis] == 0)
                return {};
            const std::int64_t extent = (sizes[axis] - 1) * strides[axis];
            reach.first += std::min<std::int64_t>(extent, 0);
            reach.count += std::abs(extent);
        }
        return reach;
    }
};

} // namespace backstep
