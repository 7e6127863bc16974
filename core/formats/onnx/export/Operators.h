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
    /// That of `T` in the signature.
    DType dtype;

    bool hasInput(int position) const { return position < countOf(inputs) && inputs[position].isGiven(); }
    /// The node's attribute, or else the operator's default.
    template <typename T>
    T setting(std::string_view name) const
    {
        return std::get<T>(settingOf(emit.owner(), name));
    }
    Wire number(double value) const { return emit.number(value, dtype); }
    /// The operator of the same meaning, with these inputs and attributes.
    Wires plain() const;

    static Attribute settingOf(const Node& node, std::string_view name);
};

using Rewrite = Wires (*)(Operation&);

/// For an operator that ONNX lacks, or takes less freely than we do. Null for the others.
Rewrite rewriteOf(std::string_view op);
/// The same in other operators, for one that ONNX Runtime has only in float32. Null where there is none.
Rewrite formulaOf(std::string_view op);

/// These give the node's results, perhaps in other dtypes than `forms` has for them.
Wires writeTensorOperator(const Emitter& emit, const Wires& inputs, const Forms& forms);
Wire writeListOperator(const Emitter& emit, Wires inputs, const Form& result);

} // namespace backstep::onnx
