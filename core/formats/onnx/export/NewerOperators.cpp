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
    const Attribute& byDefault =
        std::ranges::find(findOperator(node.op())->attributes, name, &AttributeSpec::name)->value;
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

template <int Opset>
Wires writeSince(Operation& operation)
{
    operation.emit.requireOpset(Opset);
    return operation.plain();
}

Wires writeBitShift(Operation& operation)
{
    return isUnsigned(operation.dtype) ? operation.plain() : writeSince<28>(operation);
}

/// Before opset 29 the window had other coefficients, and no attributes for them.
Wires writeHammingWindow(Operation& operation)
{
    const Wire& size = operation.inputs.front();
    const Emitter& emit = operation.emit;
    const auto number = [&](double value) { return emit.number(value, DType::Float32); };
    const auto alpha = operation.setting<double>("alpha");
    const auto beta = operation.setting<double>("beta");
    const AttributeDefs periodic{{"periodic", Attribute(operation.setting<std::int64_t>("periodic"))}};
    const Wire hann = emit.add("HannWindow", {size}, periodic, {{DType::Float32, 1}}).front();
    return {emit.add("Add", {emit.add("Mul", {hann, number(2 * beta)}), number(alpha - beta)})};
}

Wires writeQuantization(Operation& operation)
{
    const bool isDequantization = operation.emit.owner().op() == "dequantize_linear";
    const bool mixesFloats = !isDequantization && operation.inputs[0].dtype() != operation.inputs[1].dtype();
    if (operation.attributes.contains(isDequantization ? "output_dtype" : "precision") || mixesFloats)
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
    // ONNX's checker cannot expand it without them.
    operation.attributes["axes"] = Attribute(operation.setting<Dims>("axes"));
    return operation.plain();
}

} // namespace

Rewrite newerRewriteOf(std::string_view op)
{
    static const std::map<std::string_view, Wires (*)(Operation&)> rewrites{
        {"attention", writeAttention},
        {"bit_cast", writeSince<26>},
        {"bit_shift", writeBitShift},
        {"causal_conv_with_state", writeCausalConvolution},
        {"dequantize_linear", writeQuantization},
        {"grouped_matmul", writeSince<29>},
        {"hamming_window", writeHammingWindow},
        {"log_cumsum_exp", writeSince<29>},
        {"mean_variance_normalization", writeMeanVarianceNormalization},
        {"quantize_linear", writeQuantization},
        {"rotary_embedding", writeSince<23>},
        {"space_to_depth", writeSpaceToDepth},
        {"tensor_scatter", writeSince<24>},
    };
    const auto found = rewrites.find(op);
    return found == rewrites.end() ? nullptr : found->second;
}

} // namespace backstep::onnx
