// Layers that the optimiser has fused with their neighbours.

#include "core/formats/onnx/Standard.h"
#include "core/formats/onnx/runtime/RuntimeOperators.h"
#include "core/ops/Operator.h"

namespace backstep::onnx {
namespace {

/// `parameters` are the activation's attributes, in the order in which ONNX lists them.
Value* activated(const Builder& build, Value* x, const std::string& activation, const std::vector<double>& parameters)
{
    if (activation == "Clip" && parameters.size() == 2)
        return build.add("activated", "clip",
                         {x, build.real("min", parameters[0], x), build.real("max", parameters[1], x)});
    const Operator* definition = findOperator(counterpartOf(activation));
    if (!definition || !definition->isElementwise || definition->inputs.size() != 1)
        fail("the activation '{}' is not supported", activation);
    Attributes attributes;
    for (const AttributeSpec& spec : definition->attributes) {
        if (std::holds_alternative<double>(spec.value) && attributes.size() < parameters.size())
            attributes.emplace(spec.name, parameters[attributes.size()]);
    }
    return build.add("activated", definition->name, {x}, attributes);
}

Values lowerFusedConv(Source& source)
{
    const auto activation = source.take<std::string>("activation");
    const auto parameters = source.take<std::vector<double>>("activation_params").value_or(std::vector<double>());
    Value* y = lowerAs(source, "Conv", {source.input(0), source.input(1), source.optionalInput(2)});
    y = plusOptional(source.builder, "with_skip", y, source.optionalInput(3));
    return {activation ? activated(source.builder, y, *activation, parameters) : y};
}

Values lowerFusedGemm(Source& source)
{
    const auto activation = source.take<std::string>("activation");
    std::vector<double> parameters;
    for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
        if (const auto parameter = source.take<double>(name))
            parameters.push_back(*parameter);
    }
    Value* y = lowerAs(source, "Gemm", source.inputs);
    return {activation ? activated(source.builder, y, *activation, parameters) : y};
}

Values lowerFusedMatMul(Source& source)
{
    const Builder& build = source.builder;
    const auto operand = [&](int position, const std::string& letter) {
        Value* x = source.input(position);
        if (source.takeInteger("transBatch" + letter, 0) != 0)
            x = build.add("batch_first", "einsum", {x}, {{"equation", std::string("i...j->...ij")}});
        if (source.takeInteger("trans" + letter, 0) != 0)
            x = build.add("transposed", "einsum", {x}, {{"equation", std::string("...ij->...ji")}});
        return x;
    };
    const double alpha = source.take<double>("alpha").value_or(1);
    Value* product = lowerAs(source, "MatMul", {operand(0, "A"), operand(1, "B")});
    return {alpha == 1 ? product : build.add("scaled", "mul", {product, build.real("alpha", alpha, product)})};
}

Value* biasedGelu(Source& source, Value* x, Value* bias, const char* approximation)
{
    source.attributes["approximate"] = Attribute(std::string(approximation));
    return lowerAs(source, "Gelu", {plusOptional(source.builder, "biased", x, bias)});
}

Values lowerBiasGelu(Source& source)
{
    return {biasedGelu(source, source.input(0), source.optionalInput(1), "none")};
}

Values lowerFastGelu(Source& source)
{
    return {biasedGelu(source, source.input(0), source.optionalInput(1), "tanh")};
}

Values lowerGemmFastGelu(Source& source)
{
    Value* product = source.builder.add("product", "matmul", {source.input(0), source.input(1)});
    return {biasedGelu(source, product, source.optionalInput(2), "tanh")};
}

Values lowerQuickGelu(Source& source)
{
    source.attributes.try_emplace("alpha", Attribute(1.702));
    return {lowerAs(source, "Swish", source.inputs)};
}

Values lowerBiasSplitGelu(Source& source)
{
    const Builder& build = source.builder;
    const Values halves = build.split(build.add("biased", "add", source.inputs), -1, {"value", "gate"});
    return {build.add("gated", "mul", {halves[0], lowerAs(source, "Gelu", {halves[1]})})};
}

/// Its outputs are the result, two statistics that are only for training, and the sum that is normalised.
Values lowerSkipNormalization(Source& source, std::string_view op, const Values& weights, Value* bias)
{
    if (source.wantsOutput(1) || source.wantsOutput(2))
        fail("its outputs 'mean' and 'inv_std_var' are not supported");
    source.attributes.try_emplace("epsilon", Attribute(1e-12));
    Value* sum = source.builder.add("with_skip", "add", {source.input(0), source.input(1)});
    sum = plusOptional(source.builder, "biased", sum, bias);
    Values inputs = weights;
    inputs.insert(inputs.begin(), sum);
    return {lowerAs(source, op, inputs), nullptr, nullptr, sum};
}

Values lowerSkipLayerNormalization(Source& source)
{
    return lowerSkipNormalization(source, "LayerNormalization", {source.input(2), source.optionalInput(3)},
                                  source.optionalInput(4));
}

Values lowerSkipRmsNormalization(Source& source)
{
    return lowerSkipNormalization(source, "RMSNormalization", {source.input(2)}, source.optionalInput(3));
}

Values lowerGroupNorm(Source& source)
{
    const Builder& build = source.builder;
    const bool hasChannelsLast = source.takeInteger("channels_last", 1) != 0;
    const bool endsInSwish = source.takeInteger("activation", 0) != 0;
    source.attributes["num_groups"] = Attribute(source.takeInteger("groups", 1));
    Value* x = hasChannelsLast ? transposed(build, "channels_first", source.input(0), {0, 3, 1, 2}) : source.input(0);
    Value* y = lowerAs(source, "GroupNormalization", {x, source.input(1), source.input(2)});
    y = endsInSwish ? build.add("activated", "swish", {y}) : y;
    return {hasChannelsLast ? transposed(build, "channels_last", y, {0, 2, 3, 1}) : y};
}

} // namespace

std::vector<NamedLowering> fusedLayerLowerings()
{
    return {
        {"BiasAdd", [](Source& source) { return Values{lowerAs(source, "Sum", source.inputs)}; }},
        {"BiasGelu", lowerBiasGelu},
        {"BiasSplitGelu", lowerBiasSplitGelu},
        {"FastGelu", lowerFastGelu},
        {"FusedConv", lowerFusedConv},
        {"FusedGemm", lowerFusedGemm},
        {"FusedMatMul", lowerFusedMatMul},
        {"Gelu", lowerBiasGelu},
        {"GemmFastGelu", lowerGemmFastGelu},
        {"GroupNorm", lowerGroupNorm},
        {"QuickGelu", lowerQuickGelu},
        {"SkipLayerNormalization", lowerSkipLayerNormalization},
        {"SkipSimplifiedLayerNormalization", lowerSkipRmsNormalization},
        {"TransposeMatMul", lowerFusedMatMul},
    };
}

} // namespace backstep::onnx
