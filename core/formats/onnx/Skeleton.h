#pragma once

#include "core/base/Bytes.h"

#include <optional>
#include <vector>

namespace backstep::onnx {

/// A model with the elements of its large tensors left in the file, where protobuf cannot copy them.
struct Skeleton {
    /// A field of our own in such a TensorProto. It holds an index into `elements`.
    static constexpr int elementsField = 500'000'000;

    /// A ModelProto.
    Bytes message;
    std::vector<Bytes> elements;
};

/// Empty if the file is plainly no protobuf message, or is cut short.
std::optional<Skeleton> skeletonOf(const Bytes& model);

} // namespace backstep::onnx
