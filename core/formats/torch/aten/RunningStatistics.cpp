#include "core/formats/torch/aten/RunningStatistics.h"

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::aten {

std::vector<ArgumentWrite> nextRunningStatistics(const Builder& builder, const Invocation& invocation)
{
    const std::string name = invocation.name.substr(0, invocation.name.find('.'));
    const bool isPerInstance = name == "aten::instance_norm";
    const bool alwaysTrains = name == "aten::_batch_norm_with_update";
    if (!isPerInstance && !alwaysTrains && name != "aten::batch_norm" && name != "aten::native_batch_norm" &&
        name != "aten::_native_batch_norm_legit" && name != "aten::cudnn_batch_norm")
        return {};

    // They all begin with (input, weight, bias, running_mean, running_var, training, momentum).
    constexpr int mean = 3;
    constexpr int variance = 4;
    constexpr int training = 5;
    constexpr int momentum = 6;
    Symbols arguments = invocation.positional;
    for (const auto& [keyword, argument] : invocation.keywords)
        arguments.push_back(argument);
    if (alwaysTrains && countOf(arguments) > training)
        arguments.insert(arguments.begin() + training, Symbol::ofBool(true));
    if (countOf(arguments) <= momentum || !arguments[mean].isTensor() || !arguments[variance].isTensor() ||
        arguments[training].integer == 0)
        return {};

    std::vector<Value*> inputs{arguments[0].value, arguments[mean].value, arguments[variance].value};
    Attributes attributes;
    if (arguments[momentum].value)
        inputs.push_back(arguments[momentum].value);
    else
        attributes.emplace("momentum", arguments[momentum].asReal());
    if (isPerInstance)
        attributes.emplace("per_instance", std::int64_t{1});
    Provenance provenance = builder.provenance();
    provenance.sourceOp = name;
    const Node* node = Builder(builder.block(), provenance).append("running_statistics", inputs, attributes, 2);
    return {{mean, Symbol::ofTensor(node->output(0), arguments[mean].dtype, 1)},
            {variance, Symbol::ofTensor(node->output(1), arguments[variance].dtype, 1)}};
}

} // namespace backstep::aten
