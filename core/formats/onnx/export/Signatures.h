#pragma once

#include <string_view>

namespace backstep::onnx {

/// How an operator of ours is written in ONNX, which is stricter about types.
struct Signature {
    std::string_view ours;
    /// Empty where it is spelled out in other operators.
    std::string_view theirs;
    /// A letter for each input, of which the last stands for the rest:
    /// `T` has the dtype that all `T` and `S` are promoted to, `S` is a scalar of it, and `C` and `c` are a tensor and
    /// a scalar that are converted to it without a say; `i`, `v` and `s` are a tensor, a vector and a scalar of
    /// int64; `b` is a boolean scalar; `-` stays as it is.
    std::string_view inputs;
    /// Likewise: `T`, `b` for bool, `i` for int64, `n` for int32, `u` for uint8, and `a` for the dtype in an
    /// attribute, or else `T`. `q` is as `a`, but uint8 where neither is given.
    std::string_view outputs;
    /// The dtypes of `T` that ONNX Runtime has a kernel for: `b`ool, `i`nt32, `l`ong, `f`loat, `d`ouble.
    /// Empty where the dtype is part of the meaning, so that it must stay.
    std::string_view kernels;
    /// The rank of the results: that of the `b`roadcast inputs, of the `f`irst, of a `r`eduction, a digit, or `?`.
    char rank = '?';
};

/// Null for control flow and lists, and for what ONNX cannot say.
const Signature* signatureOf(std::string_view op);
/// The letter of `Signature::inputs` or `Signature::outputs` for a position.
char letterAt(std::string_view letters, int position);
/// Whether an attribute of this name holds the dtype of the result.
bool namesDType(std::string_view attribute);

} // namespace backstep::onnx
