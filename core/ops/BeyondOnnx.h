#pragma once

#include "core/ops/Operator.h"

/// What PyTorch programs need and ONNX's operators lack. `backstep ops NAME` describes each operator and attribute.
/// All else means what the newest ONNX operator of the same name does.
namespace backstep {

namespace op {
inline constexpr std::string_view Raise = "raise";
} // namespace op

/// Of an opaque node: why it is one, where its operator alone is not the reason.
inline constexpr std::string_view unsupportedAttribute = "unsupported";
/// What to say of a node whose operator we do not have.
std::string whyUnsupported(const Node& node);

/// An elementwise operator or a reduction that has this attribute first casts its operands to one dtype, as PyTorch
/// does. It lists the positions of the inputs that are Python numbers, and may be empty.
inline constexpr std::string_view promoteAttribute = "promote";

struct PromotedOperand {
    DType dtype = DType::Float32;
    bool hasAxes = true;
    bool isPythonNumber = false;
};

/// Of `inputCount` inputs, those that the attribute `promote` casts.
std::vector<int> promotedPositions(const Operator& definition, int inputCount);
DType promotedDType(Promotion promotion, ArrayRef<PromotedOperand> operands);

/// What `dtype_code` gives.
std::int64_t dtypeCode(DType dtype);

} // namespace backstep
