#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

#include <cfloat>

namespace backstep::aten {
namespace {

/// The argument `name`, or where it is None, `number` for each channel.
Symbol perChannelOr(const Arguments& a, const char* name, int number)
{
    return !a[name].isNone() ? a[name] : a("new_full", {a.self(), listOf({a("size", {a.self(), 1})}), number});
}

Facts factsOfNormalized(const Arguments& a)
{
    return {anyDType({a.self(), a["weight"]}), a.self().rank};
}

/// In training it does not read the running statistics, and `nextRunningStatistics` writes them.
Symbol batchNormalized(const Arguments& a, bool usesBatch)
{
    Attributes attributes{{"epsilon", a.real(a.has("eps") ? "eps" : "epsilon")}};
    if (usesBatch)
        attributes.insert({{"training_mode", std::int64_t{1}}, {checkedAttribute, std::int64_t{1}}});
    const auto statistic = [&](const char* name, int number) {
        return a.has(name) && !usesBatch ? a[name]
                                         : a("new_full", {a.self(), listOf({a("size", {a.self(), 1})}), number});
    };
    return a.make("batch_normalization",
                  {a.self(), perChannelOr(a, "weight", 1), perChannelOr(a, "bias", 0), statistic("running_mean", 0),
                   statistic("running_var", 1)},
                  factsOfNormalized(a), attributes);
}

/// PyTorch keeps the statistics of halves in float32.
Symbol widenedForStatistics(const Emitter& emit, const Symbol& x)
{
    return x.dtype && isHalf(*x.dtype) ? emit.cast(x, DType::Float32) : x;
}

/// The kernels also give what PyTorch saves for their gradient: the mean of each of `rows`, and its inverse deviation.
Symbol withSavedStatistics(const Arguments& a, const Symbol& y, const Symbol& rows)
{
    const Symbol x = widenedForStatistics(a, rows);
    const Symbol variance = a("var", {x, Dims{-1}, false});
    return tupleOf(
        {y, a("mean", {x, Dims{-1}}), a("rsqrt", {a("add", {variance, a[a.has("eps") ? "eps" : "epsilon"]})})});
}

Symbol channelsAsRows(const Arguments& a)
{
    return a("flatten", {a("transpose", {a("detach", {a.self()}), 0, 1}), 1});
}

Symbol batchNormKernel(const Arguments& a, bool usesBatch)
{
    const Symbol y = batchNormalized(a, usesBatch);
    if (usesBatch)
        return withSavedStatistics(a, y, channelsAsRows(a));
    const Symbol empty = a("new_zeros", {a.self(), Dims{0}});
    return tupleOf({y, empty, empty});
}

/// The last result is for cuDNN's own gradient.
Symbol batchNormWithReserve(const Arguments& a, bool usesBatch)
{
    Symbol results = batchNormKernel(a, usesBatch);
    results.items.emplace_back();
    return results;
}

/// As a decomposed program has it in training: with the next running statistics as results.
Symbol batchNormalizedFunctionally(const Arguments& a)
{
    Symbols results = batchNormKernel(a, a.flag("training")).items;
    const Symbol channels = channelsAsRows(a);
    for (const auto& [name, statistic] : {std::pair("running_mean", "mean"), {"running_var", "var"}}) {
        results.push_back(a.flag("training") ? a("lerp", {a[name], a(statistic, {channels, Dims{1}}), a["momentum"]})
                                             : a[name]);
    }
    return Symbol::ofTuple(results);
}

Symbol instanceNormalized(const Arguments& a)
{
    if (!a.flag("use_input_stats"))
        return batchNormalized(a, false);
    return a.make("instance_normalization", {a.self(), perChannelOr(a, "weight", 1), perChannelOr(a, "bias", 0)},
                  factsOfNormalized(a), {{"epsilon", a.real("eps")}});
}

std::int64_t firstNormalizedAxis(const Arguments& a)
{
    const std::optional<std::int64_t> count = lengthOf(a.intList("normalized_shape"));
    if (!count)
        a.refuseValueOf("normalized_shape");
    return -*count;
}

Symbol weightOrOnes(const Arguments& a)
{
    return a.has("weight") ? a["weight"] : a("new_ones", {a.self(), a.intList("normalized_shape")});
}

Symbols layerNormalized(const Arguments& a, int outputCount)
{
    const Facts facts = factsOfNormalized(a);
    const Node* node = a.append("layer_normalization", {a.self(), weightOrOnes(a), a["bias"]},
                                {{"axis", firstNormalizedAxis(a)}, {"epsilon", a.real("eps")}}, outputCount);
    Symbols results;
    for (Value* output : node->outputs())
        results.push_back(
            Symbol::ofTensor(output, results.empty() || !facts.dtype ? facts.dtype : heldAs(*facts.dtype), facts.rank));
    return results;
}

Symbol rmsNormalized(const Arguments& a)
{
    const Facts facts = factsOfNormalized(a);
    const Symbol weight = weightOrOnes(a);
    const auto with = [&](double epsilon) {
        return [&, epsilon](const Emitter& emit) {
            return emit.make("rms_normalization", {a.self(), weight}, facts,
                             {{"axis", firstNormalizedAxis(a)}, {"epsilon", epsilon}});
        };
    };
    if (a.has("eps"))
        return with(a.real("eps"))(a);
    return a.branch(a("eq", {a("dtype", {weight}), scalarTypeCode(DType::Float64)}), with(DBL_EPSILON),
                    with(FLT_EPSILON));
}

Symbol rmsNormKernel(const Arguments& a)
{
    const Symbol y = rmsNormalized(a);
    const Symbol x = widenedForStatistics(a, a.self());
    Dims axes;
    for (std::int64_t axis = firstNormalizedAxis(a); axis < 0; ++axis)
        axes.push_back(axis);
    const double byDefault = x.dtype == DType::Float64 ? DBL_EPSILON : FLT_EPSILON;
    const Symbol meanSquare = a("mean", {a("square", {x}), axes, true});
    return tupleOf({y, a("rsqrt", {a("add", {meanSquare, a.has("eps") ? a.real("eps") : byDefault})})});
}

Symbol groupNormalized(const Arguments& a, const char* groups)
{
    return a.make("group_normalization", {a.self(), perChannelOr(a, "weight", 1), perChannelOr(a, "bias", 0)},
                  factsOfNormalized(a), {{"num_groups", a.integer(groups)}, {"epsilon", a.real("eps")}});
}

} // namespace

void addNormalizations(Table& table)
{
    const std::string operands = "input weight:t- bias:t- (running_mean:t-) (running_var:t-) ";
    table.add("batch_norm", operands + "training (momentum) eps (cudnn_enabled)",
              [](const Arguments& a) { return batchNormalized(a, a.flag("training")); });
    for (const std::string& signature :
         {operands + "training (momentum) eps", std::string("input weight:t- bias:t- training:b (momentum) eps")}) {
        table.add("native_batch_norm _native_batch_norm_legit", signature,
                  [](const Arguments& a) { return batchNormKernel(a, a.flag("training")); });
    }
    table.add("_native_batch_norm_legit_no_training", operands + "(momentum) eps",
              [](const Arguments& a) { return batchNormKernel(a, false); });
    table.add("_native_batch_norm_legit_functional", operands + "training (momentum) eps", batchNormalizedFunctionally);
    table.add("cudnn_batch_norm", operands + "training (exponential_average_factor) epsilon",
              [](const Arguments& a) { return batchNormWithReserve(a, a.flag("training")); });
    table.add("_batch_norm_with_update", operands + "(momentum) eps",
              [](const Arguments& a) { return batchNormWithReserve(a, true); });
    table.add("instance_norm", operands + "use_input_stats (momentum) eps (cudnn_enabled)", instanceNormalized);
    table.add("layer_norm", "input normalized_shape weight:t=None bias:t=None eps=1e-05 (cudnn_enable=True)",
              [](const Arguments& a) { return layerNormalized(a, 1).front(); });
    table.add("native_layer_norm", "input normalized_shape weight:t- bias:t- eps", [](const Arguments& a) {
        // The statistics pass no gradient.
        const Symbols results = layerNormalized(a, 3);
        return tupleOf({results[0], a("detach", {results[1]}), a("detach", {results[2]})});
    });
    table.add("rms_norm", "input normalized_shape weight:t=None eps:n=None", rmsNormalized);
    table.add("_fused_rms_norm", "input normalized_shape weight:t- eps:n-", rmsNormKernel);
    table.add("group_norm", "input num_groups weight:t=None bias:t=None eps=1e-05 (cudnn_enabled=True)",
              [](const Arguments& a) { return groupNormalized(a, "num_groups"); });
    table.add("native_group_norm", "input weight:t- bias:t- (N) C (HxW) group eps", [](const Arguments& a) {
        const Symbol y = groupNormalized(a, "group");
        return withSavedStatistics(
            a, y,
            a("flatten",
              {a("unflatten", {a.self(), 1, listOf({a["group"], a("floordiv", {a["C"], a["group"]})})}), 2}));
    });
}

} // namespace backstep::aten
