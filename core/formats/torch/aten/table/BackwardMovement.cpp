#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/DispatchForms.h"

namespace backstep::aten {
namespace {

Symbol zerosOfInput(const Arguments& a)
{
    return a("new_zeros", {a.at(0), a.intList("input_sizes")});
}

Symbol unfoldGradient(const Arguments& a)
{
    const std::int64_t axis = a.integer("dim");
    const Symbol zeros = zerosOfInput(a);
    const Symbol positions = a("unfold", {a("arange", {a("size", {zeros, axis})}), 0, a["size"], a["step"]});
    // The gradient has one more axis than the input, which a negative axis must count past.
    const std::int64_t windows = axis < 0 ? axis - 1 : axis;
    const Symbol joined = a("flatten", {a("movedim", {a.at(0), -1, windows + 1}), windows, windows + 1});
    return a("index_add", {zeros, axis, a("flatten", {positions}), joined});
}

Symbol embeddingGradient(const Arguments& a)
{
    const Symbol indices = a("reshape", {a["indices"], Dims{-1}});
    const Symbol width = a("size", {a.at(0), -1});
    const Symbol isPadding = a("unsqueeze", {a("eq", {indices, a["padding_idx"]}), 1});
    Symbol rows = a("masked_fill", {a("reshape", {a.at(0), listOf({-1, width})}), isPadding, 0});
    if (a.flag("scale_grad_by_freq")) {
        // PyTorch's second derivative leaves the scaling out.
        const Symbol counts = a("unsqueeze", {a("take", {a("bincount", {indices}), indices}), 1});
        rows = a.same("straight_through", {a("div", {rows, counts}), rows});
    }
    return a("index_add", {a("new_zeros", {rows, listOf({a["num_weights"], width})}), 0, indices, rows});
}

Symbol maximumGradient(const Arguments& a, int rank)
{
    const auto planesOf = [&](const Symbol& whole) { return a("flatten", {whole, -rank}); };
    const Symbol planes =
        a("scatter_add", {planesOf(a("zeros_like", {a["self"]})), -1, planesOf(a["indices"]), planesOf(a.at(0))});
    return a("reshape_as", {planes, a["self"]});
}

/// Applies a linear operator to `rows`, of the sizes [1, n, n], as it acts on the spatial axis `index`.
using AxisOperator = std::function<Symbol(const Symbol& rows, int index)>;

/// The gradient of a linear operator that acts on each of the last `rank` axes apart. What it makes of the identity
/// is its matrix for that axis.
Symbol separableGradient(const Arguments& a, int rank, const Symbol& inputSizes, const AxisOperator& along)
{
    Symbol gradient = a.at(0);
    for (int index = 0; index < rank; ++index) {
        const int axis = index - rank;
        const Symbol identity = a.castLike(a("eye", {a("__getitem__", {inputSizes, axis})}), gradient);
        const Symbol matrix = a("select", {along(a("unsqueeze", {identity, 0}), index), 0, 0});
        gradient = a("transpose", {a("linear", {a("transpose", {gradient, axis, -1}), matrix}), axis, -1});
    }
    return gradient;
}

Symbol averagePoolGradient(const Arguments& a, int rank)
{
    const Dims kernel = a.integers("kernel_size", rank);
    const Dims stride = a.integers("stride", rank);
    const Dims padding = a.integers("padding", rank);
    return separableGradient(a, rank, a("size", {a["self"]}), [&](const Symbol& rows, int index) {
        const Symbol divisor = a.has("divisor_override") && index > 0 ? Symbol::ofInt(1) : a["divisor_override"];
        return a("avg_pool1d", {rows, kernel.at(index), (stride.empty() ? kernel : stride).at(index), padding.at(index),
                                a["ceil_mode"], a["count_include_pad"], divisor});
    });
}

void addPoolingGradients(Table& table)
{
    for (const int rank : {2, 3}) {
        const Lowering ofMaximum = [rank](const Arguments& a) { return maximumGradient(a, rank); };
        table.add(fmt::format("max_pool{}d_with_indices_backward", rank),
                  "grad_output:t self (kernel_size) (stride) (padding) (dilation) (ceil_mode) indices:t", ofMaximum);
        table.add(fmt::format("adaptive_max_pool{}d_backward", rank), "grad_output:t self indices:t", ofMaximum);
        table.add(fmt::format("avg_pool{}d_backward", rank),
                  "grad_output:t self kernel_size stride padding ceil_mode count_include_pad divisor_override",
                  asOneKernel([rank](const Arguments& a) { return averagePoolGradient(a, rank); }));
        table.add(fmt::format("_adaptive_avg_pool{}d_backward", rank), "grad_output:t self",
                  asOneKernel([rank](const Arguments& a) {
                      return separableGradient(a, rank, a("size", {a["self"]}), [&](const Symbol& rows, int index) {
                          return a("adaptive_avg_pool1d", {rows, a("size", {a.at(0), index - rank})});
                      });
                  }));
    }
}

void addPaddingGradient(Table& table, const char* kind, int rank)
{
    table.add(fmt::format("{}_pad{}d_backward", kind, rank), "grad_output:t self padding:l",
              asOneKernel([kind, rank](const Arguments& a) {
                  return separableGradient(a, rank, a("size", {a["self"]}), [&](const Symbol& rows, int index) {
                      // The widths are listed in pairs, from the last axis on.
                      const int first = 2 * (rank - 1 - index);
                      return a(fmt::format("{}_pad1d", kind), {rows, a("slice", {a["padding"], first, first + 2})});
                  });
              }));
}

/// `name` is that of the forward operator for `rank` axes, and `ofOneAxis` that for one.
void addUpsamplingGradient(Table& table, const std::string& name, const char* ofOneAxis, int rank)
{
    const bool isLinear = std::string_view(ofOneAxis) == "upsample_linear1d";
    const char* const scales[] = {"scales:n=None", "scales_h:n=None scales_w:n=None",
                                  "scales_d:n=None scales_h:n=None scales_w:n=None"};
    const auto lowering = [=](const Arguments& a) {
        return separableGradient(a, rank, a["input_size"], [&](const Symbol& rows, int index) {
            const Symbol size = listOf({a("__getitem__", {a["output_size"], index})});
            const Symbol& scale = a.at((isLinear ? 4 : 3) + index);
            return isLinear ? a(ofOneAxis, {rows, size, a["align_corners"], scale}) : a(ofOneAxis, {rows, size, scale});
        });
    };
    table.add(name + "_backward",
              fmt::format("grad_output:t output_size:l input_size:l {}{}", isLinear ? "align_corners:b " : "",
                          scales[rank - 1]),
              asOneKernel(lowering));
}

} // namespace

void addMovementBackward(Table& table)
{
    table.add("select_backward", "grad_output:t input_sizes:l dim index:i",
              [](const Arguments& a) { return a("select_scatter", {zerosOfInput(a), a.at(0), a["dim"], a["index"]}); });
    table.add("slice_backward", "grad_output:t input_sizes:l dim start:i end:i step:i", [](const Arguments& a) {
        return a("slice_scatter", {zerosOfInput(a), a.at(0), a["dim"], a["start"], a["end"], a["step"]});
    });
    table.add("diagonal_backward", "grad_output:t input_sizes:l offset dim1 dim2", [](const Arguments& a) {
        return a("diagonal_scatter", {zerosOfInput(a), a.at(0), a["offset"], a["dim1"], a["dim2"]});
    });
    table.add("unfold_backward", "grad_in:t input_sizes:l dim size:i step:i", unfoldGradient);
    table.add("embedding_dense_backward", "grad_output:t indices:t num_weights:i padding_idx:i scale_grad_by_freq",
              embeddingGradient);
    addPoolingGradients(table);
    const char* const linear[] = {"upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"};
    for (const int rank : {1, 2, 3}) {
        addPaddingGradient(table, "reflection", rank);
        addPaddingGradient(table, "replication", rank);
        addUpsamplingGradient(table, fmt::format("upsample_nearest{}d", rank), "upsample_nearest1d", rank);
        addUpsamplingGradient(table, linear[rank - 1], "upsample_linear1d", rank);
    }
}

} // namespace backstep::aten
