#pragma once

#include "core/base/Error.h"
#include "core/tensor/Tensor.h"

namespace backstep {

/// One of the things in a file of arrays. What is no tensor keeps its name and its place, since it does no harm until
/// an input or a parameter asks for it.
struct ArrayEntry {
    enum class Kind : std::uint8_t {
        Tensor,
        /// A Python number, or a list of them, which `tensor` holds.
        Numbers,
        None,
        Text,
        Unsupported,
    };

    std::string name;
    Kind kind = Kind::Tensor;
    Tensor tensor;
    /// Why there is no tensor: "it is a string".
    std::string reason;

    /// Fails with the name and the reason if there is none.
    const Tensor& requireTensor() const
    {
        if (!tensor.defined())
            fail("'{}' cannot be read: {}", name, reason);
        return tensor;
    }
};

using ArrayEntries = std::vector<ArrayEntry>;

/// An array that is sound, but of a kind that no tensor holds. The rest of its file can still be read.
class UnsupportedArray : public Error {
public:
    using Error::Error;
};

} // namespace backstep
