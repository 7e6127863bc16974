#include "core/formats/torch/aten/table/Windows.h"

namespace backstep::aten {
namespace {

Symbol convolved(const Arguments& a, int spatialRank, bool isTransposed)
{
    Attributes attributes = windowAttributes(a, spatialRank);
    if (a.integer("groups") != 1)
        attributes.emplace("group", a.integer("groups"));
    if (isTransposed)
        attributes.emplace("output_padding", a.integers("output_padding", spatialRank));
    return a.make(isTransposed ? "conv_transpose" : "conv", {a.self(), a["weight"], a["bias"]},
                  {anyDType({a.self(), a["weight"]}), a.self().rank}, attributes);
}

Symbol convolvedAsAsked(const Arguments& a)
{
    const int rank = a["weight"].rank ? *a["weight"].rank - 2 : countOf(a.integers("stride"));
    return convolved(a, rank, a.flag("transposed"));
}

/// im2col: [batch, channels × places within the window, windows]
Symbol windowsAsColumns(const Arguments& a)
{
    const Dims kernel = a.integers("kernel_size", 2);
    const Dims dilation = a.integers("dilation", 2);
    const Dims padding = a.integers("padding", 2);
    const Dims stride = a.integers("stride", 2);
    Symbol x = a("constant_pad_nd", {a.self(), Dims{padding.at(1), padding[1], padding[0], padding[0]}});
    for (int axis = 0; axis < 2; ++axis) {
        const std::int64_t extent = (kernel.at(axis) - 1) * dilation.at(axis) + 1;
        x = a("slice", {a("unfold", {x, -2, extent, stride.at(axis)}), -1, none, none, dilation[axis]});
    }
    x = a("flatten", {a("flatten", {x, -2}), -3, -2});
    return a("flatten", {a("mT", {x}), -3, -2});
}

/// col2im, with or without a batch.
Symbol columnsAsImage(const Arguments& a)
{
    const Symbol& x = a.self();
    Attributes attributes = windowAttributes(a, 2);
    attributes.erase("optional_batch");
    const Symbol batch = a("reshape", {x, listOf({-1, a("size", {x, -2}), a("size", {x, -1})})});
    const Symbol images =
        a.make("col2im", {batch, a.intList("output_size"), a.integers("kernel_size", 2)}, {x.dtype, 4}, attributes);
    const Symbol leading = a("slice", {a("size", {x}), 0, -2});
    return a("reshape", {images, a("add", {leading, a("slice", {a("size", {images}), 1})})});
}

} // namespace

Attributes windowAttributes(const Arguments& a, int spatialRank)
{
    Attributes attributes;
    const auto setUnlessAll = [&](const char* name, const Dims& values, std::int64_t usual) {
        if (std::ranges::count(values, usual) < std::ssize(values))
            attributes.emplace(name, values);
    };
    const Dims stride = a.integers("stride", spatialRank);
    setUnlessAll("strides", stride.empty() ? a.integers("kernel_size", spatialRank) : stride, 1);
    if (a.has("dilation"))
        setUnlessAll("dilations", a.integers("dilation", spatialRank), 1);
    if (a["padding"].kind != Symbol::Kind::String) {
        const Dims before = a.integers("padding", spatialRank);
        Dims pads = before;
        pads.insert(pads.end(), before.begin(), before.end());
        setUnlessAll("pads", pads, 0);
    } else if (a.text("padding") == "same") {
        attributes.emplace("auto_pad", "SAME_UPPER");
    } else if (a.text("padding") != "valid") {
        a.refuseValueOf("padding");
    }
    if (a.self().rank != spatialRank + 2)
        attributes.emplace("optional_batch", 1);
    return attributes;
}

void addConvolutions(Table& table)
{
    for (const int rank : {1, 2, 3}) {
        table.add(fmt::format("conv{}d", rank), "input weight:t bias:t=None stride=1 padding=0 dilation=1 groups=1",
                  [rank](const Arguments& a) { return convolved(a, rank, false); });
        table.add(fmt::format("conv_transpose{}d", rank),
                  "input weight:t bias:t=None stride=1 padding=0 output_padding=0 groups=1 dilation=1",
                  [rank](const Arguments& a) { return convolved(a, rank, true); });
    }
    table.add("convolution _convolution",
              "input weight:t bias:t- stride padding dilation transposed output_padding=0 groups (benchmark=False) "
              "(deterministic=False) (cudnn_enabled=True) (allow_tf32=True)",
              convolvedAsAsked);
    table.add("_convolution_mode", "input weight:t bias:t- stride padding:s dilation groups",
              [](const Arguments& a) { return convolved(a, countOf(a.integers("stride")), false); });
    table.add("im2col", "self kernel_size dilation padding stride", windowsAsColumns);
    table.add("col2im", "self output_size:l kernel_size dilation padding stride", columnsAsImage);
}

} // namespace backstep::aten
