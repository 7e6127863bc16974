#include "core/ops/Composites.h"
#include "core/ops/Fourier.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/primitives/Complex.h"

#include <numbers>

namespace backstep::ops {
namespace {

/// a0 - a1 cos(angle) + a2 cos(2 angle), over one turn.
Expr cosineWindow(const Call& call, double a0, double a1, double a2)
{
    const std::int64_t size = lengthWithin(readInteger(call.input(0), "size"), 0, "size");
    const DType dtype = call.dtype("output_datatype");
    const Expr places = cast(iota(call.trace(), {size}), dtype == DType::Float64 ? dtype : DType::Float32);
    const Expr angle = places * (2 * std::numbers::pi / static_cast<double>(call.flag("periodic") ? size : size - 1));
    return cast(a0 - a1 * cos(angle) + a2 * cos(2 * angle), dtype);
}

/// The last axis of `x` holds a real part, and perhaps an imaginary one. The result is real or complex accordingly.
Expr samplesOfParts(Expr x)
{
    requireFloat(x, "x");
    if (x.rank() < 2 || x.size(-1) < 1 || x.size(-1) > 2)
        fail("the last axis must hold one real number or the two parts of a complex one, but 'x' is {}", typeOf(x));
    const Expr wide = cast(x, heldAs(x.dtype()));
    return x.size(-1) == 2 ? fromPairs(wide) : squeeze(wide, -1);
}

Expr asComplex(Expr samples)
{
    return cast(samples, complexTypeOf(samples.dtype()));
}

Expr spectrumOf(Expr samples, bool isOneSided)
{
    if (isOneSided && !isComplex(samples.dtype()))
        return asPairs(halfSpectrumOf(samples));
    const Expr spectrum = fourierTransform(asComplex(samples), FourierDirection::Forward);
    return asPairs(isOneSided ? slice(spectrum, -1, 0, spectrum.size(-1) / 2 + 1) : spectrum);
}

Expr discreteFourier(const Call& call)
{
    const Expr given = call.input(0);
    requireRankAtLeast(given, 2, "x");
    const int axis = normalizeAxis(call.hasInput(2) ? readInteger(call.input(2), "axis") : -2, given.rank());
    if (axis == given.rank() - 1)
        fail("the last axis of {} holds the parts of a number, and cannot be transformed", typeOf(given));
    const Expr x = swapAxes(given, axis, -2);
    const bool givesReals = call.flag("inverse") && call.flag("onesided");
    const std::int64_t natural = givesReals ? 2 * (x.size(-2) - 1) : x.size(-2);
    const std::int64_t length =
        lengthWithin(call.hasInput(1) ? readInteger(call.input(1), "length") : natural, 1, "length");
    const Expr samples = withSamples(samplesOfParts(x), x.rank() - 2, givesReals ? length / 2 + 1 : length);
    const double share = 1 / static_cast<double>(length);
    Expr y;
    if (givesReals)
        y = unsqueeze(signalOfHalfSpectrum(asComplex(samples), length, share), -1);
    else if (call.flag("inverse"))
        y = asPairs(fourierTransform(asComplex(samples), FourierDirection::Inverse, share));
    else
        y = spectrumOf(samples, call.flag("onesided"));
    return cast(swapAxes(y, axis, -2), given.dtype());
}

Expr shortTimeFourier(const Call& call)
{
    // PyTorch's exporter leaves out the last axis of a real signal.
    const Expr signal = call.input(0).rank() == 2 ? unsqueeze(call.input(0), -1) : call.input(0);
    requireRank(signal, 3, "signal");
    const std::int64_t step = lengthWithin(readInteger(call.input(1), "frame_step"), 1, "frame_step");
    const std::int64_t natural = call.hasInput(2) ? call.input(2).count() : signal.size(1);
    const std::int64_t length =
        lengthWithin(call.hasInput(3) ? readInteger(call.input(3), "frame_length") : natural, 1, "frame_length");
    if (length > signal.size(1))
        fail("a frame of {} samples does not fit {}", length, typeOf(signal));
    const std::int64_t count = (signal.size(1) - length) / step + 1;
    const Expr places = iota(call.trace(), {count, 1}) * integer(call.trace(), step) + iota(call.trace(), {length});
    Expr frames = reshape(take(signal, 1, places), {signal.size(0), count, length, signal.size(2)});
    if (call.hasInput(2)) {
        requireSizes(call.input(2), {length}, "window");
        frames = frames * unsqueeze(storableIn(signal, call.input(2)), -1);
    }
    return cast(spectrumOf(samplesOfParts(frames), call.flag("onesided")), signal.dtype());
}

Expr melWeights(const Call& call)
{
    const std::int64_t bands = lengthWithin(readInteger(call.input(0), "bands"), 0, "bands");
    const std::int64_t length = lengthWithin(readInteger(call.input(1), "length"), 1, "length");
    const auto number = [&](int position, std::string_view what) {
        return cast(detach(asScalar(call.input(position), what)), DType::Float64);
    };
    // The mel scale, but for a factor that cancels.
    constexpr double knee = 700;
    const Expr lowest = log1p(number(3, "lowest") / knee);
    const Expr step = (log1p(number(4, "highest") / knee) - lowest) / static_cast<double>(bands + 2);
    const Expr hertz = knee * expm1(lowest + step * cast(iota(call.trace(), {bands + 2}), DType::Float64));
    const Expr edges = floor(static_cast<double>(length + 1) * hertz / number(2, "sample_rate"));
    const Expr left = slice(edges, 0, 0, bands);
    const Expr peak = slice(edges, 0, 1, bands);
    const Expr right = slice(edges, 0, 2, bands);
    const Expr bins = cast(iota(call.trace(), {length / 2 + 1, 1}), DType::Float64);
    const Expr slope = select(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak));
    return cast(select(equal(bins, peak), 1, select((bins > left) & (bins < right), slope, 0)),
                call.dtype("output_datatype"));
}

} // namespace

void addSignals(Family family)
{
    const auto addWindow = [&](std::string_view name, const char* help, Expr (*compute)(const Call&)) -> Family& {
        return family.add(name, {"size"}, help, compute)
            .attribute("periodic", 1)
            .attribute("output_datatype", "float32")
            .noGradient();
    };
    addWindow("hann_window", "One turn of 0.5 - 0.5 * cos.",
              [](const Call& call) { return cosineWindow(call, 0.5, 0.5, 0); });
    addWindow("hamming_window", "One turn of alpha - beta * cos.",
              [](const Call& call) { return cosineWindow(call, call.real("alpha"), call.real("beta"), 0); })
        .attribute("alpha", 0.54)
        .attribute("beta", 0.46);
    addWindow("blackman_window", "Blackman's window of three cosine terms.",
              [](const Call& call) { return cosineWindow(call, 0.42, 0.5, 0.08); });

    family
        .add("dft", {"x", "length?", "axis?"},
             "The discrete Fourier transform. The last axis holds real and imaginary parts.", discreteFourier)
        .attribute("inverse", 0)
        .attribute("onesided", 0);
    family
        .add("stft", {"signal", "frame_step", "window?", "frame_length?"},
             "The Fourier transform of each frame of [batch, samples, parts].", shortTimeFourier)
        .attribute("onesided", 1);
    family
        .add("mel_weight_matrix", {"bands", "length", "sample_rate", "lowest", "highest"},
             "Triangular filters from a spectrum's bins to bands of the mel scale.", melWeights)
        .attribute("output_datatype", "float32")
        .noGradient();
}

} // namespace backstep::ops
