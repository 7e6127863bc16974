// The transforms of `torch.fft`, which take and give complex tensors. ONNX's, on pairs of reals, are in Signals.cpp.

#include "core/ops/Composites.h"
#include "core/ops/Fourier.h"
#include "core/ops/Operands.h"
#include "core/primitives/Complex.h"

#include <cmath>

namespace backstep::ops {
namespace {

struct TransformedAxis {
    int axis = 0;
    /// Of the signal.
    std::int64_t length = 0;
};

/// Without `axes`, the `lengths` are those of the last axes, and without either all axes are transformed. A length of
/// -1 is the axis's own.
std::vector<TransformedAxis> transformedAxesOf(const Call& call, bool endsInHalfSpectrum)
{
    const Expr x = call.input(0);
    Dims lengths = call.hasInput(1) ? readIntegers(call.input(1), "lengths") : Dims();
    const int first = call.hasInput(1) ? std::max(0, x.rank() - countOf(lengths)) : 0;
    const Dims axes =
        call.hasInput(2) ? normalizeAxes(readIntegers(call.input(2), "axes"), x.rank()) : axisRange(first, x.rank());
    if (call.hasInput(1) && lengths.size() != axes.size())
        fail("the lengths {} do not fit the axes {} of {}", formatDims(lengths), formatDims(axes), typeOf(x));
    lengths.resize(axes.size(), -1);
    std::vector<TransformedAxis> transformed;
    for (std::size_t position = 0; position < axes.size(); ++position) {
        const std::int64_t size = x.size(axes[position]);
        const std::int64_t natural = endsInHalfSpectrum && position + 1 == axes.size() ? 2 * (size - 1) : size;
        transformed.push_back({static_cast<int>(axes[position]),
                               lengthWithin(lengths[position] == -1 ? natural : lengths[position], 1, "lengths")});
    }
    return transformed;
}

double normalizationOf(const Call& call, const std::vector<TransformedAxis>& axes)
{
    double count = 1;
    for (const TransformedAxis& each : axes)
        count *= static_cast<double>(each.length);
    const std::string_view norm = choice(call, "norm", {"backward", "forward", "ortho"});
    if (norm == "ortho")
        return 1 / std::sqrt(count);
    return (norm == "backward") == call.flag("inverse") ? 1 / count : 1;
}

/// Applies a transform of the last axis to the first `samples` along `axis`.
Expr transformedAlong(Expr x, int axis, std::int64_t samples, const std::function<Expr(Expr)>& transform)
{
    return swapAxes(transform(swapAxes(withSamples(x, axis, samples), axis, -1)), axis, -1);
}

/// A real side belongs to the last of the axes, and the others are complex on both sides.
Expr fastFourier(const Call& call)
{
    const std::string_view form = choice(call, "form", {"complex", "from_real", "to_real"});
    const bool isInverse = call.flag("inverse");
    std::vector<TransformedAxis> axes = transformedAxesOf(call, form == "to_real");
    double scale = normalizationOf(call, axes);
    Expr x = call.input(0);
    const DType dtype = complexTypeOf(x.dtype());
    TransformedAxis last;
    if (form != "complex") {
        if (axes.empty())
            fail("a transform with a real side needs an axis, but none of {} is given", typeOf(x));
        last = axes.back();
        axes.pop_back();
    }
    if (form == "from_real") {
        if (isComplex(x.dtype()))
            fail("a transform from real numbers cannot take {}", typeOf(x));
        x = transformedAlong(cast(x, realTypeOf(dtype)), last.axis, last.length,
                             [&](Expr rows) { return halfSpectrumOf(rows, std::exchange(scale, 1)); });
        x = isInverse ? conjugate(x) : x;
    }
    x = cast(x, dtype);
    // The last axis comes first, while its rows still lie side by side.
    std::ranges::sort(axes, std::greater(), &TransformedAxis::axis);
    for (const auto [axis, length] : axes) {
        x = transformedAlong(x, axis, length, [&](Expr rows) {
            return fourierTransform(rows, isInverse ? FourierDirection::Inverse : FourierDirection::Forward,
                                    std::exchange(scale, 1));
        });
    }
    if (form != "to_real")
        return x;
    return transformedAlong(isInverse ? x : conjugate(x), last.axis, last.length / 2 + 1,
                            [&](Expr rows) { return signalOfHalfSpectrum(rows, last.length, scale); });
}

Expr centredSpectrum(const Call& call)
{
    Expr x = call.input(0);
    for (const std::int64_t axis : call.hasInput(1) ? readIntegers(call.input(1), "axes") : allAxes(x)) {
        const std::int64_t size = x.size(axis);
        const std::int64_t cut = call.flag("inverse") ? size / 2 : (size + 1) / 2;
        x = prim::concat({slice(x, axis, cut, size - cut), slice(x, axis, 0, cut)}, axis);
    }
    return x;
}

} // namespace

void addSpectra(Family family)
{
    family
        .add("fft", {"x", "lengths?", "axes?"},
             "The Fourier transform along some axes. Its form is complex, from_real or to_real.", fastFourier)
        .attribute("form", "complex")
        .attribute("inverse", 0)
        .attribute("norm", "backward")
        .controlledBy({"lengths", "axes"})
        .autocastsToFloat32()
        .takesComplex();
    family.add("fft_shift", {"x", "axes?"}, "Moves frequency 0 to the middle of some axes, or back.", centredSpectrum)
        .attribute("inverse", 0)
        .controlledBy({"axes"})
        .kind(OperatorKind::View);
}

} // namespace backstep::ops
