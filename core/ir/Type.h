#pragma once

#include "core/tensor/StrideProperties.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// A size that is known, named ("batch"), or neither.
struct Dim {
    std::optional<std::int64_t> size;
    std::string symbol;

    bool operator==(const Dim&) const = default;
};

/// What is known about a value. For a list, the other fields describe its elements.
struct Type {
    enum class Kind : std::uint8_t { Unknown, Tensor, List };

    Kind kind = Kind::Unknown;
    std::optional<DType> dtype;
    std::optional<std::vector<Dim>> shape;
    StrideProperties strides;

    static Type tensor(DType dtype, DimsRef sizes);
    static Type listOf(Type element);
    /// With stride properties.
    static Type of(const Layout& layout);

    /// The shape, if all of it is known.
    std::optional<Dims> sizes() const;
    /// Keeps what both say: the type of an `if`'s result, or of a carried value.
    Type merged(const Type& other) const;
    bool isSubtypeOf(const Type& other) const { return merged(other) == other; }
    /// "f32[time,2,?]", "list<f32[3]>", "?". Leaves stride properties out.
    std::string toString() const;

    bool operator==(const Type&) const = default;
};

} // namespace backstep
