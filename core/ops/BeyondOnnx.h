#pragma once

#include "core/ops/Operator.h"

/// What the operators have that ONNX's do not, because PyTorch programs need it. All else means what the newest
/// ONNX operator of the same name does.
///
/// Operators:
///   raise(condition?, values...) {message}  stops the run; with a condition, only if that holds
///   dtype_code(x)                           PyTorch's number for the dtype of x
///   log1p(x), expm1(x), rsqrt(x), log_sigmoid(x), lgamma(x), atan2(a, b), floor_div(a, b), xlogy(a, b)
///   binary_cross_entropy(a, b)              of each probability a and its target b
///   solve(a, b), inverse(x), log_determinant(a), cholesky(x)
///   swap_axes(x) {first, second}
///   set_slice(x, values, start, end?, step?) {axis}
///                                           x[start:end:step] = values, or without `end`, x[start] = values
///   index(x, indices...) {axes}             x[:, i, j] for axes [1, 2]; a bool mask covers as many axes as it has
///   index_put(x, values, indices...) {axes, accumulate}
///   vector_norm(x, axes?) {p, keepdims}     for any p, with PyTorch's gradient
///   adaptive_pool(x, sizes) {mode}          the "mean" or the "max" of bins that give the last axes these sizes
/// Attributes:
///   promote                                 see `promotionOf`
///   clip {exclusive}                        changes only the gradient at the bounds
///   squeeze {where_one}                     axes whose size is not 1 stay
///   conv, conv_transpose, max_pool, average_pool {optional_batch}
///                                           x may lack the batch axis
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

struct Promotion {
    enum class Rule : std::uint8_t {
        Common,
        /// As Common, but bools are computed as int32, and the result is cast back.
        Arithmetic,
        /// Integers and bools become float32.
        Float,
        /// Integers and bools become int64.
        Accumulation,
    };
    struct Operand {
        DType dtype = DType::Float32;
        bool hasAxes = true;
        bool isPythonNumber = false;
    };

    Rule rule = Rule::Common;
    /// The positions of the inputs that are cast: from `first` up to but without `end`.
    int first = 0;
    int end = 0;

    DType dtypeFor(ArrayRef<Operand> operands) const;
};

/// Null for an operator that has no attribute `promote`.
const Promotion* promotionOf(std::string_view op);

/// What `dtype_code` gives.
std::int64_t dtypeCode(DType dtype);

} // namespace backstep
