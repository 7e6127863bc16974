#include "core/base/Error.h"
#include "core/formats/tensorflow/Source.h"

#include <numeric>

namespace backstep::tensorflow {
namespace {

/// Goes between a node's data format and ours, which has the channels first.
class Format {
public:
    explicit Format(const Source& tf)
        : m_tf(tf), m_name(tf.text("data_format", tf.op().find("3D") == std::string_view::npos ? "NHWC" : "NDHWC"))
    {
        if (m_name != "NHWC" && m_name != "NCHW" && m_name != "NDHWC" && m_name != "NCDHW")
            throw Unsupported("with the format " + m_name);
    }

    int rank() const { return countOf(m_name); }
    int firstSpatial() const { return hasChannelsLast() ? 1 : 2; }
    Value* toOurs(Value* x) const { return hasChannelsLast() ? m_tf.transpose(x, rotated(rank() - 1)) : x; }
    Value* toTheirs(Value* x) const { return hasChannelsLast() ? m_tf.transpose(x, rotated(2)) : x; }

    /// From [spatial..., in, out] to [out, in, spatial...].
    Value* filters(Value* weights) const
    {
        Dims order{rank() - 1, rank() - 2};
        for (int axis = 0; axis < rank() - 2; ++axis)
            order.push_back(axis);
        return m_tf.transpose(weights, order);
    }

    /// Of an attribute that has `each` entries for every axis.
    Dims spatial(std::string_view name, int each = 1) const
    {
        const Dims& given = m_tf.attribute(name).integers;
        if (given.empty())
            return Dims(static_cast<std::size_t>(rank() - 2) * each, 1);
        if (countOf(given) != rank() * each)
            fail("'{}' has {} entries, for {} axes", name, given.size(), rank());
        const Dims part =
            DimsRef(given)
                .slice(static_cast<std::size_t>(firstSpatial()) * each, static_cast<std::size_t>(rank() - 2) * each)
                .vec();
        const std::int64_t neutral = each == 1 ? 1 : 0;
        if (std::ranges::count(given, neutral) - std::ranges::count(part, neutral) != 2L * each)
            throw Unsupported(fmt::format("with {} across the batch or the channels", name));
        return part;
    }

    Attributes window() const
    {
        Attributes attributes{{"strides", spatial("strides")}};
        if (const Dims dilations = spatial("dilations"); dilations != Dims(dilations.size(), 1))
            attributes["dilations"] = dilations;
        if (m_tf.text("padding") == "SAME")
            attributes["auto_pad"] = "SAME_UPPER";
        if (m_tf.text("padding") != "EXPLICIT")
            return attributes;
        const Dims pairs = spatial("explicit_paddings", 2);
        Dims pads(pairs.size());
        for (std::size_t index = 0; index < pairs.size(); ++index)
            pads[index / 2 + (index % 2) * (pairs.size() / 2)] = pairs[index];
        attributes["pads"] = pads;
        return attributes;
    }

private:
    bool hasChannelsLast() const { return m_name.ends_with('C'); }

    /// The batch, then the other axes in a circle from `second` on.
    Dims rotated(int second) const
    {
        Dims order(rank());
        std::iota(order.begin(), order.end(), 0);
        std::rotate(order.begin() + 1, order.begin() + second, order.end());
        return order;
    }

    const Source& m_tf;
    std::string m_name;
};

Value* convolve(const Source& tf)
{
    const Format format(tf);
    return format.toTheirs(tf("conv", {format.toOurs(tf.input(0)), format.filters(tf.input(1))}, format.window()));
}

/// The filters are [height, width, channels, multiplier], and the number of groups has to be known.
Value* convolveEachChannel(const Source& tf)
{
    const Format format(tf);
    const auto sizes = tf.input(1)->literal() ? tf.input(1)->literal()->sizes().vec() : tf.input(1)->type().sizes();
    if (!sizes || sizes->size() != 4)
        throw Unsupported("with filters of unknown shape");
    Attributes attributes = format.window();
    attributes["group"] = sizes->at(2);
    Value* filters = format.filters(tf.reshape(tf.input(1), tf.indices({sizes->at(0), sizes->at(1), 1, -1})));
    return format.toTheirs(tf("conv", {format.toOurs(tf.input(0)), filters}, attributes));
}

/// The output's sizes are an input, so the whole result is computed and then cut to them.
Value* convolveTransposed(const Source& tf)
{
    const Format format(tf);
    Attributes attributes = format.window();
    const auto pads = attributes.extract("pads");
    attributes.erase("auto_pad");
    Value* full = tf("conv_transpose", {format.toOurs(tf.input(2)), format.filters(tf.input(1))}, attributes);
    const int spatialRank = format.rank() - 2;
    Value* wanted = tf("slice", {tf.cast(tf.input(0)), tf.indices({format.firstSpatial()}),
                                 tf.indices({format.firstSpatial() + spatialRank})});
    Value* excess = tf("sub", {tf.shapeOf(full, 2), wanted});
    Value* before =
        tf.indices(pads ? DimsRef(std::get<Dims>(pads.mapped())).slice(0, spatialRank).vec() : Dims(spatialRank, 0));
    if (tf.text("padding") == "SAME")
        before = tf("div", {tf("relu", {excess}), tf.index(2)});
    Value* zeros = tf.indices({0, 0});
    return format.toTheirs(
        tf("pad", {full, tf.join({zeros, tf("neg", {before}), zeros, tf("sub", {before, excess})})}));
}

Value* poolWindows(const Source& tf)
{
    const Format format(tf);
    Attributes attributes = format.window();
    attributes["kernel_shape"] = format.spatial("ksize");
    return format.toTheirs(tf.inItsConvention(tf.op().starts_with("Max") ? "max_pool" : "average_pool",
                                              {format.toOurs(tf.input(0))}, attributes));
}

Values normalizeBatch(const Source& tf)
{
    const Format format(tf);
    Value* x = format.toOurs(tf.input(0));
    Attributes attributes{{"epsilon", tf.real("epsilon", 1e-4)}};
    if (!tf.flag("is_training", true)) {
        Value* y = tf("batch_normalization", {x, tf.input(1), tf.input(2), tf.input(3), tf.input(4)}, attributes);
        return {format.toTheirs(y), tf.input(3), tf.input(4)};
    }
    attributes.insert({{"training_mode", whole(1)}, {"momentum", 0.0}});
    Value* zeros = tf.filled(tf.shapeOf(tf.input(1)), 0, tf.dtype());
    const Values batch = tf.several("batch_normalization", {x, tf.input(1), tf.input(2), zeros, zeros}, attributes, 3);
    // The variance that it hands out is the unbiased one.
    Value* count = tf.cast(tf("div", {tf("size", {x}), tf("size", {zeros})}), tf.dtype());
    Value* correction = tf("div", {count, tf("max", {tf("sub", {count, tf.number(1)}), tf.number(1)})});
    const double rate = tf.real("exponential_avg_factor", 1);
    const auto running = [&](int position, Value* now) {
        return rate == 1 ? now
                         : tf("add", {tf("mul", {tf.input(position), tf.number(1 - rate)}),
                                      tf("mul", {now, tf.number(rate)})});
    };
    return {format.toTheirs(batch[0]), running(3, batch[1]), running(4, tf("mul", {batch[2], correction}))};
}

/// The second result is the slope of the first, as TensorFlow takes it: softmax - labels. That is the derivative only
/// where the labels sum to 1, so a term whose value is 0 supplies the rest.
Values crossEntropy(const Source& tf)
{
    Value* logs = tf("log_softmax", {tf.input(0)});
    Value* loss = tf("neg", {tf.total(tf("mul", {tf.input(1), logs}), {-1})});
    Value* shortfall = tf("detach", {tf("sub", {tf.number(1), tf.total(tf.input(1), {-1})})});
    Value* normalizer = tf("reduce_log_sum_exp", {tf.input(0), tf.indices({-1})}, {{"keepdims", whole(0)}});
    Value* slope = tf("straight_through", {tf.filled(tf.shapeOf(normalizer), 0, tf.dtype()), normalizer});
    return {tf("add", {loss, tf("mul", {shortfall, slope})}), tf("sub", {tf("exp", {logs}), tf.input(1)})};
}

Values sparseCrossEntropy(const Source& tf)
{
    const Values results =
        tf.several("softmax_cross_entropy_loss", {tf.input(0), tf.input(1)}, {{"reduction", "none"}}, 2);
    Value* values = tf.builder.constant("off_and_on", Tensor::fromDoubles(tf.dtype(), {2}, {0, 1}));
    Value* hot = tf("one_hot", {tf.input(1), tf.builder.sizeOf("classes", tf.input(0), 1), values});
    return {results[0], tf("sub", {tf("exp", {results[1]}), hot})};
}

} // namespace

void addLayers(Table& table)
{
    table.add({"Conv2D", "Conv3D"}, convolve);
    table.add({"DepthwiseConv2dNative"}, convolveEachChannel);
    table.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2"}, convolveTransposed);
    table.add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"}, poolWindows);
    table.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, normalizeBatch);
    table.add({"SoftmaxCrossEntropyWithLogits"}, crossEntropy);
    table.add({"SparseSoftmaxCrossEntropyWithLogits"}, sparseCrossEntropy);
}

} // namespace backstep::tensorflow
