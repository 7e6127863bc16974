// What older opsets spell differently in the layers of networks.

#include "core/formats/onnx/Source.h"

#include <limits>
#include <utility>

namespace backstep::onnx {
namespace {

void setAttribute(Source& source, const char* name, Attribute value)
{
    source.attributes[name] = std::move(value);
}

/// The elements of a literal or an initializer, or none where they are computed.
std::vector<double> storedElements(const Value* value)
{
    const Tensor* literal = value->literal();
    return literal           ? literal->toDoubles()
           : value->stored() ? value->stored()->tensor.toDoubles()
                             : std::vector<double>();
}

/// Upsample, and Resize before opset 11.
void upgradeResampling(Source& source)
{
    const Builder& build = source.builder;
    if (const auto listed = source.take<std::vector<double>>("scales"))
        source.setInput(1, build.constant("scales", Tensor::fromDoubles(DType::Float32, {countOf(*listed)}, *listed)));
    Value* x = source.input(0);
    Value* scales = source.input(1);
    const std::string mode = source.take<std::string>("mode").value_or("nearest");
    const std::vector<double> known = storedElements(scales);
    const bool mayShrink = source.op == "Resize" && (known.empty() || std::ranges::min(known) < 1);
    // The nearest element was the next one on an axis that shrinks, and the one before on an axis that grows.
    if (mode == "nearest" && mayShrink) {
        Value* one = build.real("one", 1, scales);
        x = build.add("shrunk", "resize", {x, build.none(), build.add("shrinking", "min", {scales, one})},
                      {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "ceil"}});
        scales = build.add("growing", "max", {scales, one});
    }
    source.inputs = {x, build.none(), scales};
    setAttribute(source, "mode", mode == "bilinear" ? "linear" : mode);
    setAttribute(source, "coordinate_transformation_mode", "asymmetric");
    setAttribute(source, "nearest_mode", "floor");
}

void upgradeGridSample(Source& source)
{
    if (const auto mode = source.take<std::string>("mode"))
        setAttribute(source, "mode", *mode == "bilinear" || *mode == "bicubic" ? mode->substr(2) : *mode);
}

void upgradeRoiAlign(Source& source)
{
    source.attributes.try_emplace("coordinate_transformation_mode", Attribute("output_half_pixel"));
}

/// The scale and the bias were by group, and are now by channel.
void upgradeGroupNormalization(Source& source)
{
    const Builder& build = source.builder;
    Value* channels = build.sizeOf("channel_count", source.input(0), 1);
    Value* numbered = build.add("channels", "range", {build.integer("zero", 0), channels, build.integer("one", 1)});
    Value* groups = build.sizeOf("group_count", source.input(1), 0);
    Value* groupOf = build.add("groups", "div", {numbered, build.add("group_size", "div", {channels, groups})});
    source.setInput(1, build.select("channel_scale", source.input(1), 0, groupOf));
    source.setInput(2, build.select("channel_bias", source.input(2), 0, groupOf));
}

/// The first text of these opsets numbered the stages otherwise: 1 added the mask, and 2 capped the sum. Without a cap,
/// only that text gives stage 1 a meaning of its own.
void upgradeAttention(Source& source)
{
    const std::int64_t stage = source.takeInteger("qk_matmul_output_mode", 0);
    const double cap = source.take<double>("softcap").value_or(0);
    if (cap != 0)
        setAttribute(source, "softcap", cap);
    if (!source.wantsOutput(3))
        return;
    setAttribute(source, "qk_matmul_output_mode", stage == 1 && cap == 0 ? 2 : stage);
    if (stage == 2 && cap != 0)
        setAttribute(source, "mask_before_softcap", std::int64_t{1});
}

/// Training showed in the number of outputs, of which the last two were the batch's own mean and variance.
Values lowerOldBatchNormalization(Source& source)
{
    if (source.takeInteger("spatial", 1) != 1)
        fail("statistics for each element, spatial = 0, are not supported");
    bool trains = source.opset < 7 && source.takeInteger("is_test", 0) == 0;
    for (int position = 1; position < countOf(source.outputs); ++position)
        trains = trains || source.wantsOutput(position);
    if (!trains)
        return lowerPlain(source);
    setAttribute(source, "training_mode", std::int64_t{1});
    const std::vector<std::string> names = std::exchange(source.outputs, {"y", "mean", "variance"});
    Values results = lowerPlain(source);
    source.outputs = names;
    if (source.wantsOutput(3) || source.wantsOutput(4)) {
        const Attributes onlyTheBatch{{"training_mode", std::int64_t{1}}, {"momentum", 0.0}};
        const Node* batch =
            source.builder.part("batch").principal("batch_normalization", source.inputs, onlyTheBatch, 3);
        source.builder.named(batch->output(0), "unused");
        results.insert(results.end(), {batch->output(1), batch->output(2)});
    }
    return results;
}

/// The mask had the dtype of the data, and before opset 7 an attribute chose training.
Values lowerOldDropout(Source& source)
{
    if (source.opset < 7 && source.takeInteger("is_test", 0) == 0)
        source.setInput(2, source.builder.constant("training_mode", Tensor::scalar(true)));
    Values results = lowerPlain(source);
    if (source.wantsOutput(1))
        results[1] = source.builder.add("mask", "cast_like", {results[1], results[0]});
    return results;
}

template <void (*Upgrade)(Source&)>
Values upgraded(Source& source)
{
    Upgrade(source);
    if (source.op == "Upsample")
        source.op = "Resize";
    return lowerPlain(source);
}

} // namespace

Lowering oldLayerLowering(std::string_view op, std::int64_t opset)
{
    constexpr std::int64_t always = std::numeric_limits<std::int64_t>::max();
    // With the first opset that needs none of it.
    static const std::map<std::string_view, std::pair<std::int64_t, Lowering>> lowerings{
        {"Attention", {25, upgraded<upgradeAttention>}},
        {"BatchNormalization", {14, lowerOldBatchNormalization}},
        {"Dropout", {10, lowerOldDropout}},
        {"GridSample", {always, upgraded<upgradeGridSample>}},
        {"GroupNormalization", {21, upgraded<upgradeGroupNormalization>}},
        {"Resize", {11, upgraded<upgradeResampling>}},
        {"RoiAlign", {16, upgraded<upgradeRoiAlign>}},
        {"Upsample", {always, upgraded<upgradeResampling>}},
    };
    const auto found = lowerings.find(op);
    return found != lowerings.end() && opset < found->second.first ? found->second.second : nullptr;
}

} // namespace backstep::onnx
