#include "core/base/Error.h"
#include "core/formats/onnx/Tensors.h"
#include "core/formats/onnx/export/Operators.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

/// An attribute that came with `opset` is left out where it has its default, so that older runtimes read the file.
void needsOpsetUnlessDefault(Operation& operation, const std::string& name, std::int64_t opset)
{
    const Node& node = operation.emit.owner();
    const Attribute& byDefault = std::ranges::find(findOperator(node.op())->attributes, name, &AttributeSpec::name)->value;
    if (formatAttribute(Operation::settingOf(node, name)) == formatAttribute(byDefault))
        operation.attributes.erase(name);
    else
        operation.emit.requireOpset(opset);
}

Wires writeAttention(Operation& operation)
{
    constexpr int mask = 3;
    constexpr int lengths = 6;
    if (operation.setting<std::int64_t>("mask_before_softcap") != 0)
        fail("attention can be exported only with its softcap before its mask");
    operation.attributes.erase("mask_before_softcap");
    operation.emit.requireOpset(operation.hasInput(lengths) ? 24 : 23);
    needsOpsetUnlessDefault(operation, "left_window_size", 25);
    needsOpsetUnlessDefault(operation, "right_window_size", 25);
    // Before opset 25, these two stages have two meanings.
    if (const auto stage = operation.setting<std::int64_t>("qk_matmul_output_mode"); stage == 1 || stage == 2)
        operation.emit.requireOpset(25);
    if (operation.attributes.contains("softmax_precision")) {
        const auto dtype = parseDType(operation.setting<std::string>("softmax_precision"));
        operation.attributes["softmax_precision"] = Attribute(codeOfDType(dtype.value_or(DType::Float32)));
    }
    if (operation.inputs.front().form.rank == 4) {
        operation.attributes.erase("q_num_heads");
        operation.attributes.erase("kv_num_heads");
    }
    if (operation.hasInput(mask) && operation.inputs[mask].dtype() != DType::Bool)
        operation.inputs[mask] = operation.emit.cast(operation.inputs[mask], operation.dtype);
    return operation.plain();
}

Wires writeRotaryEmbedding(Operation& operation)
{
    operation.emit.requireOpset(23);
    return operation.plain();
}

Wires writeCausalConvolution(Operation& operation)
{
    operation.emit.requireOpset(27);
    needsOpsetUnlessDefault(operation, "dilation", 29);
    operation.results.resize(2, operation.results.front());
    return operation.plain();
}

Wires writeSpaceToDepth(Operation& operation)
{
    needsOpsetUnlessDefault(operation, "mode", 28);
    return operation.plain();
}

Wires writeMeanVarianceNormalization(Operation& operation)
{
    needsOpsetUnlessDefault(operation, "epsilon", 29);
    return operation.plain();
}

} // namespace

Rewrite layerRewriteOf(std::string_view op)
{
    static const std::map<std::string_view, Wires (*)(Operation&)> rewrites{
        {"attention", writeAttention},
        {"causal_conv_with_state", writeCausalConvolution},
        {"mean_variance_normalization", writeMeanVarianceNormalization},
        {"rotary_embedding", writeRotaryEmbedding},
        {"space_to_depth", writeSpaceToDepth},
    };
    const auto found = rewrites.find(op);
    return found == rewrites.end() ? nullptr : found->second;
}

} // namespace backstep::onnx
