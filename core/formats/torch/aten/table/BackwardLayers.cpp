#include "core/formats/torch/aten/Kernels.h"
#include "core/formats/torch/aten/table/DispatchForms.h"

namespace backstep::aten {
namespace {

using LazyGradient = std::function<Symbol()>;

/// A tuple of the gradients that `output_mask` asks for, with None for the others.
Symbol askedGradients(const Arguments& a, ArrayRef<LazyGradient> gradients)
{
    const Symbols mask = a.has("output_mask") ? a.elements("output_mask") : Symbols(3, Symbol::ofBool(true));
    if (mask.size() != gradients.size())
        a.refuseValueOf("output_mask");
    Symbols results;
    for (const LazyGradient& gradient : gradients)
        results.push_back(knownInteger(mask[results.size()]) == 0 ? Symbol() : gradient());
    return Symbol::ofTuple(results);
}

/// A tensor less its mean over some axes and divided by its deviation, with the way back to it.
class Standardization {
public:
    Standardization(const Emitter& emit, const Symbol& x, Dims axes)
        : m_emit(emit),
          m_axes(std::move(axes)),
          m_centred(emit("sub", {x, meanOf(x)})),
          m_variance(meanOf(emit("mul", {m_centred, m_centred})))
    {
    }

    void useEpsilon(const Symbol& epsilon) { m_scale = m_emit("rsqrt", {m_emit("add", {m_variance, epsilon})}); }

    /// A second derivative needs the inverse deviation as a function of x, but the call has only its value and no
    /// epsilon. So it is multiplied by a factor that is exactly 1, and that changes with the variance as it should.
    void useInverseDeviation(const Symbol& given)
    {
        const Symbol saved = m_emit("reshape_as", {m_emit("detach", {given}), m_variance});
        const Symbol change = m_emit("sub", {m_variance, m_emit("detach", {m_variance})});
        const Symbol relative = m_emit("mul", {m_emit("mul", {change, saved}), saved});
        m_scale = m_emit("mul", {saved, m_emit("rsqrt", {m_emit("add", {relative, 1})})});
    }

    Symbol values() const { return m_emit("mul", {m_centred, m_scale}); }

    /// From the gradient of `values` to that of x.
    Symbol gradientOfInput(const Symbol& arriving) const
    {
        const Symbol standard = values();
        const Symbol along = m_emit("mul", {standard, meanOf(m_emit("mul", {arriving, standard}))});
        return m_emit("mul", {m_emit("sub", {m_emit("sub", {arriving, meanOf(arriving)}), along}), m_scale});
    }

private:
    Symbol meanOf(const Symbol& x) const { return m_emit("mean", {x, m_axes, true}); }

    const Emitter& m_emit;
    Dims m_axes;
    Symbol m_centred;
    Symbol m_variance;
    Symbol m_scale;
};

/// A normalization's gradients, for operands that have been reshaped so that `axes` are the ones that a weight is
/// shared over. `ofStandard` takes the gradient of the standardized values to that of the input.
Symbol affineGradients(const Arguments& a, const Symbol& arriving, const Symbol& standard, const Dims& axes,
                       const Symbol& weightSizes, const std::function<Symbol(const Symbol&)>& ofStandard)
{
    const auto like = [&](const Symbol& gradient, const Symbol& operand) {
        return a.castLike(a("reshape_as", {gradient, operand}), operand);
    };
    const auto summed = [&](const Symbol& terms) {
        const Symbol total = a("sum", {terms, axes});
        return a.has("weight") ? like(total, a["weight"]) : a.has("bias") ? like(total, a["bias"]) : total;
    };
    const auto ofInput = [&] {
        const bool isWeighted = a.has("weight");
        return like(ofStandard(isWeighted ? a("mul", {arriving, a("reshape", {a["weight"], weightSizes})}) : arriving),
                    a["input"]);
    };
    return askedGradients(
        a, {ofInput, [&] { return summed(a("mul", {arriving, standard})); }, [&] { return summed(arriving); }});
}

Symbol layerNormGradients(const Arguments& a)
{
    const Symbol rows = listOf({a("numel", {a["rstd"]}), -1});
    Standardization x(a, a("reshape", {a["input"], rows}), {1});
    x.useInverseDeviation(a["rstd"]);
    return affineGradients(a, a("reshape", {a.at(0), rows}), x.values(), {0}, Symbol::ofInts({-1}),
                           [&](const Symbol& gradient) { return x.gradientOfInput(gradient); });
}

Symbol groupNormGradients(const Arguments& a)
{
    const Symbol sizes = listOf({a["N"], a["group"], -1, a["HxW"]});
    Standardization x(a, a("reshape", {a["input"], sizes}), {2, 3});
    x.useInverseDeviation(a["rstd"]);
    return affineGradients(a, a("reshape", {a.at(0), sizes}), x.values(), {0, 3}, listOf({a["group"], -1, 1}),
                           [&](const Symbol& gradient) { return x.gradientOfInput(gradient); });
}

Symbol batchNormGradients(const Arguments& a, const Symbol& gradient, bool usesBatch, const Symbol& epsilon)
{
    const Symbol sizes = listOf({a("size", {gradient, 0}), a("size", {gradient, 1}), -1});
    const Symbol column = Symbol::ofInts({-1, 1});
    const Symbol input = a("reshape", {a["input"], sizes});
    const Symbol arriving = a("reshape", {gradient, sizes});
    if (usesBatch) {
        Standardization x(a, input, {0, 2});
        x.useEpsilon(epsilon);
        return affineGradients(a, arriving, x.values(), {0, 2}, column,
                               [&](const Symbol& weighted) { return x.gradientOfInput(weighted); });
    }
    const Symbol scale = a("rsqrt", {a("add", {a("reshape", {a["running_var"], column}), epsilon})});
    const Symbol standard = a("mul", {a("sub", {input, a("reshape", {a["running_mean"], column})}), scale});
    return affineGradients(a, arriving, standard, {0, 2}, column,
                           [&](const Symbol& weighted) { return a("mul", {weighted, scale}); });
}

/// The part of `x` that starts at `starts` on its spatial axes, and has the sizes of `like` on those.
Symbol croppedLike(const Emitter& emit, Symbol x, const Dims& starts, const Symbol& like)
{
    for (int index = 0; index < countOf(starts); ++index) {
        const Symbol end = emit("add", {emit("size", {like, 2 + index}), starts[index]});
        x = emit("slice", {x, 2 + index, starts[index], end});
    }
    return x;
}

Symbol convolutionGradients(const Arguments& a)
{
    const Symbol& arriving = a.at(0);
    const Symbol& weight = a["weight"];
    const int rank = weight.rank ? *weight.rank - 2 : countOf(a.integers("stride"));
    if (rank < 1)
        a.refuseValueOf("weight");
    const Dims stride = a.integers("stride", rank);
    const Dims padding = a.integers("padding", rank);
    const Dims dilation = a.integers("dilation", rank);
    const Dims zeros(rank, 0);
    const bool isTransposed = a.flag("transposed");
    const Symbol& groups = a["groups"];

    const auto ofInput = [&] {
        // What a stride left over at the end is not known before the run, so the most is added and then cut off.
        Dims leftOver = stride;
        for (std::int64_t& size : leftOver)
            size = isTransposed ? 0 : size - 1;
        const Symbol whole = a("convolution", {arriving, weight, none, stride, isTransposed ? padding : zeros, dilation,
                                               !isTransposed, leftOver, groups});
        return croppedLike(a, whole, isTransposed ? zeros : padding, a["input"]);
    };
    const auto ofWeight = [&] {
        // The batch becomes the channels, which a convolution sums over, and the smaller image becomes the filter.
        const Symbol grouped = a("unflatten", {isTransposed ? arriving : a["input"], 1, listOf({groups, -1})});
        const Symbol image = a("flatten", {a("transpose", {grouped, 0, 2}), 1, 2});
        const Symbol filter = a("transpose", {isTransposed ? a["input"] : arriving, 0, 1});
        const Symbol whole = a("convolution", {image, filter, none, dilation, padding, stride, false, zeros, groups});
        return croppedLike(a, a("transpose", {whole, 0, 1}), zeros, weight);
    };
    const auto ofBias = [&] { return a("sum", {a("flatten", {arriving, 2}), Dims{0, 2}}); };
    return askedGradients(a, {ofInput, ofWeight, ofBias});
}

} // namespace

void addLayerBackward(Table& table)
{
    table.add("native_layer_norm_backward",
              "grad_out:t input (normalized_shape) (mean) rstd:t weight:t- (bias:t-) output_mask:l",
              asOneKernel(layerNormGradients));
    table.add("native_group_norm_backward",
              "grad_out:t input (mean) rstd:t weight:t- N:i (C) HxW:i group:i output_mask:l",
              asOneKernel(groupNormGradients));
    table.add(
        "native_batch_norm_backward",
        "grad_out:t input weight:t- (running_mean:t-) (running_var:t-) (save_mean) (save_invstd) train eps:n "
        "output_mask:l",
        asOneKernel([](const Arguments& a) { return batchNormGradients(a, a.at(0), a.flag("train"), a["eps"]); }));
    table.add("cudnn_batch_norm_backward",
              "input grad_output:t weight:t (running_mean) (running_var) (save_mean) (save_var) epsilon:n "
              "(reserveSpace)",
              asOneKernel([](const Arguments& a) { return batchNormGradients(a, a.at(1), true, a["epsilon"]); }));
    table.add("convolution_backward",
              "grad_output:t input weight:t (bias_sizes) stride padding dilation transposed (output_padding) groups:i "
              "output_mask:l",
              convolutionGradients);
}

} // namespace backstep::aten
