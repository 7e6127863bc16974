#pragma once

#include "core/tensor/DType.h"

#include <string>
#include <vector>

namespace backstep::onnx {

/// How an operator of ours is written in ONNX, which is stricter about types. The *working dtype* of a node is the one
/// that its inputs of the kinds Data and ScalarData are promoted to.
struct Signature {
    enum class Input : std::uint8_t {
        Data,
        ScalarData,
        /// These two are converted to the working dtype, and have no say in it.
        Converted,
        ConvertedScalar,
        /// A tensor, a vector and a scalar of int64.
        Indices,
        IndexList,
        Index,
        /// A boolean scalar.
        Flag,
        AsGiven,
    };
    enum class Output : std::uint8_t {
        Working,
        Bool,
        Int64,
        Int32,
        UInt8,
        /// The dtype in an attribute, or else the working dtype.
        Stated,
        /// As Stated, but uint8 where neither is given.
        Quantized,
    };

    /// In both lists the last entry stands for the rest.
    std::vector<Input> inputs{Input::Data};
    std::vector<Output> outputs{Output::Working};
    /// The working dtypes that ONNX Runtime has a kernel for, from narrow to wide. Empty where the dtype is part of the
    /// meaning, so that it must stay.
    std::vector<DType> kernels;
    /// The rank of the results, if it is always the same.
    std::optional<int> rank;
    /// Otherwise the results have the rank of the first input, unless the operator is elementwise or a reduction.
    bool changesRank = false;
    /// Whether it is spelled out in other operators, though a newer opset than ours has it.
    bool isSpelledOut = false;
    /// ONNX's operator with the same letters. Empty if there is none, or it is spelled out.
    std::string theirs;

    Input inputAt(int position) const { return inputs[std::min<std::size_t>(position, inputs.size() - 1)]; }
    Output outputAt(int position) const { return outputs[std::min<std::size_t>(position, outputs.size() - 1)]; }
};

/// Null for control flow and lists, and for an operator that is written through its primitives.
const Signature* signatureOf(std::string_view op);
/// Whether an attribute of this name holds the dtype of the result.
bool namesDType(std::string_view attribute);

} // namespace backstep::onnx
