#pragma once

#include "core/tensor/Tensor.h"

namespace backstep {

/// How a file stores one element.
struct ElementFormat {
    enum class Kind : std::uint8_t { Bool, Signed, Unsigned, Float, BrainFloat };

    Kind kind = Kind::Float;
    /// In bytes: 1, 2, 4 or 8.
    int size = 4;
    bool isBigEndian = false;

    /// The narrowest of our types that holds it.
    DType dtype() const;
};

/// Fails, before allocating, unless `bytes` has exactly the length that `sizes` asks for.
Tensor decodeElements(ElementFormat format, const Dims& sizes, std::string_view bytes);
/// Little-endian and row-major.
void appendElements(std::string& bytes, const Tensor& tensor);

/// An integer of up to eight bytes.
std::uint64_t decodeUnsigned(std::string_view bytes, bool isBigEndian = false);
void appendLittleEndian(std::string& bytes, std::uint64_t value, int size);

} // namespace backstep
