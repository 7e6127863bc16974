#pragma once

#include "core/formats/onnx/export/Emitter.h"

namespace backstep::onnx {

/// One node of ours that has a signature, while it is written.
struct Operation {
    const Emitter& emit;
    /// Of the dtypes and ranks that ONNX asks for.
    Wires inputs;
    /// Those that the node states, as ONNX spells them.
    AttributeDefs attributes;
    std::vector<Form> results;
    /// The working dtype: see `Signature`.
    DType dtype;
    /// Writes the node through its primitives instead.
    std::function<Wires()> primitives;
    /// The dtype that the first result is cast to afterwards.
    DType declaredResult = DType::Float32;

    bool hasInput(int position) const { return position < countOf(inputs) && inputs[position].isGiven(); }
    /// The node's attribute, or else the operator's default.
    template <typename T>
    T setting(std::string_view name) const
    {
        return std::get<T>(settingOf(emit.owner(), name));
    }
    /// Fails if it is not known.
    int rankOf(const Wire& wire) const;
    Wire number(double value) const { return emit.number(value, dtype); }
    /// The operator of the same meaning, with these inputs and attributes.
    Wires plain() const;

    static Attribute settingOf(const Node& node, std::string_view name);
};

using Rewrite = std::function<Wires(Operation&)>;

// Each of these is null for the operators that it does not concern.

/// For one that ONNX takes less freely than we do.
Rewrite rewriteOf(std::string_view op);
/// For a function that ONNX lacks, and that has something better than its primitives.
Rewrite formulaOf(std::string_view op);
/// For one that is newer than the usual opset, in whole or in part.
Rewrite newerRewriteOf(std::string_view op);
/// For a way of moving elements that ONNX lacks.
Rewrite indexingRewriteOf(std::string_view op);

/// For `log_determinant`.
Wires signAndLogOfDeterminant(Operation& operation);

/// These give the node's results, perhaps in other dtypes than `forms` has for them.
Wires writeTensorOperator(const Emitter& emit, const Wires& inputs, const Forms& forms);
Wire writeListOperator(const Emitter& emit, Wires inputs, const Form& result);

} // namespace backstep::onnx
