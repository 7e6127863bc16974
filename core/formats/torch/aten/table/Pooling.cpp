#include "core/formats/torch/aten/table/Windows.h"

#include <numeric>

namespace backstep::aten {
namespace {

Attributes poolAttributes(const Arguments& a, int rank)
{
    Attributes attributes = windowAttributes(a, rank);
    attributes.emplace("kernel_shape", a.integers("kernel_size", rank));
    if (a.flag("ceil_mode"))
        attributes.emplace("ceil_mode", 1);
    return attributes;
}

Symbol maxPooledWithIndices(const Arguments& a, int rank)
{
    const Symbol& x = a.self();
    const Node* node = a.append("max_pool", {x}, poolAttributes(a, rank), 2);
    // The operator counts through the whole tensor, and PyTorch through one channel.
    const Symbol plane = a("prod", {a("tensor", {a("slice", {a("size", {x}), -rank})})});
    return tupleOf({Symbol::ofTensor(node->output(0), x.dtype, x.rank),
                    a("remainder", {Symbol::ofTensor(node->output(1), DType::Int64, x.rank), plane})});
}

Symbol maxUnpooled(const Arguments& a, int rank)
{
    const Symbol& x = a.self();
    const Symbol sizes = a("add", {a("slice", {a("size", {x}), 0, -rank}), a.intList("output_size")});
    const auto planesOf = [&](const Symbol& whole) { return a("flatten", {whole, -rank}); };
    return a("reshape",
             {a("scatter", {planesOf(a("new_zeros", {x, sizes})), -1, planesOf(a["indices"]), planesOf(x)}), sizes});
}

Symbol averagePooled(const Arguments& a, int rank)
{
    const auto averaged = [&](const Symbol& x, bool countsPadding) {
        Attributes attributes = poolAttributes(a, rank);
        attributes.emplace("count_include_pad", countsPadding);
        return a.same("average_pool", {x}, attributes);
    };
    const bool countsPadding = a.flag("count_include_pad");
    if (!a.has("divisor_override"))
        return averaged(a.self(), countsPadding);
    // A window that `ceil_mode` adds is cut short. With zeros after the end, every window has the kernel's size.
    const Dims kernel = a.integers("kernel_size", rank);
    Dims widths;
    for (const std::int64_t size : kernel)
        widths.insert(widths.begin(), {0, size});
    const Symbol plain = averaged(a.self(), true);
    Symbol whole = averaged(a("constant_pad_nd", {a.self(), widths}), true);
    for (int axis = -rank; axis < 0; ++axis)
        whole = a("slice", {whole, axis, 0, a("size", {plain, axis})});
    return a("mul", {whole, a("div", {elementCount(kernel), a["divisor_override"]})});
}

Symbol binCounts(const Arguments& a, int rank)
{
    const Symbol sizes = a.intList("output_size");
    return lengthOf(sizes) == 1 ? a("mul", {sizes, rank}) : sizes;
}

Symbol adaptiveAverage(const Arguments& a, int rank)
{
    const Symbol sizes = binCounts(a, rank);
    if (!sizes.hasItems() ||
        !std::ranges::all_of(sizes.items, [](const Symbol& size) { return knownInteger(size) == 1; }))
        return a.same("adaptive_pool", {a.self(), sizes});
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), -rank);
    return a("mean", {a.self(), axes, true});
}

Symbol adaptiveMaximum(const Arguments& a, int rank)
{
    const Symbol& x = a.self();
    const Node* node = a.append("adaptive_pool", {x, binCounts(a, rank)}, {{"mode", "max"}}, 2);
    return tupleOf(
        {Symbol::ofTensor(node->output(0), x.dtype, x.rank), Symbol::ofTensor(node->output(1), DType::Int64, x.rank)});
}

} // namespace

void addPooling(Table& table)
{
    const char* const ofMaximum = "self kernel_size stride=[] padding=0 dilation=1 ceil_mode=False";
    table.add("max_unpool2d", "self indices:t output_size:l", [](const Arguments& a) { return maxUnpooled(a, 2); });
    table.add("max_unpool3d", "self indices:t output_size:l (stride) (padding)",
              [](const Arguments& a) { return maxUnpooled(a, 3); });
    for (const int rank : {1, 2, 3}) {
        table.add(fmt::format("max_pool{}d", rank), ofMaximum,
                  [rank](const Arguments& a) { return a.same("max_pool", {a.self()}, poolAttributes(a, rank)); });
        table.add(fmt::format("max_pool{}d_with_indices", rank), ofMaximum,
                  [rank](const Arguments& a) { return maxPooledWithIndices(a, rank); });
        table.add(fmt::format("avg_pool{}d", rank),
                  "self kernel_size stride=[] padding=0 ceil_mode=False count_include_pad=True divisor_override=None",
                  [rank](const Arguments& a) { return averagePooled(a, rank); });
        table.add(
            fmt::format(
                fmt::runtime(rank == 1 ? "adaptive_avg_pool1d" : "adaptive_avg_pool{0}d _adaptive_avg_pool{0}d"), rank),
            "self output_size", [rank](const Arguments& a) { return adaptiveAverage(a, rank); });
        table.add(fmt::format("adaptive_max_pool{}d", rank), "self output_size",
                  [rank](const Arguments& a) { return adaptiveMaximum(a, rank); });
    }
}

} // namespace backstep::aten
