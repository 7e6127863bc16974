#pragma once

#include "core/tensor/Layout.h"

namespace backstep {

/// What is known about one place in a tensor's order of dimensions.
struct Stride {
    std::optional<int> dimension;
    /// Whether it steps by one element, or by exactly the extent of the place before it.
    std::optional<bool> contiguous;
    std::optional<std::int64_t> stride;

    bool operator==(const Stride&) const = default;
};

/// A layout's dimensions, fastest-varying first, as PyTorch's JIT describes them.
struct StrideProperties {
    /// Empty where the rank is unknown.
    std::optional<std::vector<Stride>> entries;

    static StrideProperties of(DimsRef sizes, DimsRef strides);

    /// Keeps the fields that agree, place by place.
    StrideProperties merged(const StrideProperties& other) const;
    bool isSubtypeOf(const StrideProperties& other) const { return merged(other) == other; }
    /// "(1,T,1) (0,T,?)"
    std::string toString() const;

    bool operator==(const StrideProperties&) const = default;
};

} // namespace backstep
