#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

/// One function of `torch.fft`, as the attributes of our `fft`.
struct FourierVariant {
    const char* name = nullptr;
    const char* form = nullptr;
    bool isInverse = false;
};

Symbol fourierNode(const Emitter& emit, const FourierVariant& variant, const Symbol& x, const Operand& lengths,
                   const Operand& axes, const std::string& norm)
{
    Facts facts = factsOf(x);
    if (facts.dtype)
        facts.dtype = std::string_view(variant.form) == "to_real" ? realTypeOf(complexTypeOf(*facts.dtype))
                                                                  : complexTypeOf(*facts.dtype);
    return emit.make("fft", {x, lengths, axes}, facts,
                     {{"form", std::string(variant.form)}, {"inverse", variant.isInverse}, {"norm", norm}});
}

void addPublicTransforms(Table& table)
{
    constexpr std::array variants{
        FourierVariant{"fft", "complex", false},    FourierVariant{"ifft", "complex", true},
        FourierVariant{"rfft", "from_real", false}, FourierVariant{"ihfft", "from_real", true},
        FourierVariant{"hfft", "to_real", false},   FourierVariant{"irfft", "to_real", true}};
    for (const FourierVariant& variant : variants) {
        const auto lowering = [variant](const Arguments& a) {
            return fourierNode(a, variant, a.self(), a.intList("s"), a.intList("dim"),
                               a.has("norm") ? a.text("norm") : "backward");
        };
        table.add(
            fmt::format("fft_{}", variant.name), "self n:i=None dim:i=-1 norm:s=None", [variant](const Arguments& a) {
                return a(fmt::format("fft_{}n", variant.name), {a.self(), a.intList("n"), a.intList("dim"), a["norm"]});
            });
        table.add(fmt::format("fft_{}2", variant.name), "self s:li=None dim:li=[-2,-1] norm:s=None", lowering);
        table.add(fmt::format("fft_{}n", variant.name), "self s:li=None dim:li=None norm:s=None", lowering);
    }
}

/// The kernels say by a number what they divide by: nothing, the root of the length, or the length.
Symbol kernelTransform(const Arguments& a, const FourierVariant& variant, const Operand& lengths = none)
{
    const std::int64_t normalization = a.integer("normalization");
    if (normalization < 0 || normalization > 2)
        a.refuseValueOf("normalization");
    const char* const norm = normalization == 1                          ? "ortho"
                             : (normalization == 2) == variant.isInverse ? "backward"
                                                                         : "forward";
    return fourierNode(a, variant, a.self(), lengths, a.intList("dim"), norm);
}

void addKernelTransforms(Table& table)
{
    table.add("_fft_c2c", "self dim:l normalization:i forward:b", [](const Arguments& a) {
        return kernelTransform(a, {.form = "complex", .isInverse = !a.flag("forward")});
    });
    table.add("_fft_r2c", "self dim:l normalization:i onesided:b", [](const Arguments& a) {
        return kernelTransform(a, {.form = a.flag("onesided") ? "from_real" : "complex"});
    });
    table.add("_fft_c2r", "self dim:l normalization:i last_dim_size:i", [](const Arguments& a) {
        Symbols lengths(std::max<std::size_t>(a.elements("dim").size(), 1), Symbol::ofInt(-1));
        lengths.back() = a["last_dim_size"];
        return kernelTransform(a, {.form = "to_real", .isInverse = true}, Symbol::ofList(lengths));
    });
}

Symbol sampleFrequencies(const Arguments& a, bool isOneSided)
{
    const Symbol& count = a["n"];
    const Symbol half = a("floordiv", {count, 2});
    Symbol steps = a("arange", {isOneSided ? a("add", {half, 1}) : count});
    if (!isOneSided)
        steps = a("sub", {a("remainder", {a("add", {steps, half}), count}), half});
    steps = a.has("dtype") ? a.castToCode(steps, a["dtype"]) : a.cast(steps, DType::Float32);
    return a("mul", {steps, a("div", {1.0, a("mul", {count, a["d"]})})});
}

Symbol hopOf(const Arguments& a)
{
    return a.has("hop_length") ? a["hop_length"] : a("floordiv", {a["n_fft"], 4});
}

/// The window, or ones, in the middle of a frame. `like` has the dtype of the signal.
Symbol frameWindow(const Arguments& a, const Symbol& like)
{
    const Symbol& length = a.has("win_length") ? a["win_length"] : a["n_fft"];
    Symbol window = a.has("window") ? a["window"] : a("new_ones", {like, listOf({length})});
    requiredWithin(a, length, 1, a["n_fft"], "win_length");
    requiredWithin(a, a("numel", {window}), length, length, "the length of the window");
    if (!a.has("win_length"))
        return window;
    const Symbol spare = a("sub", {a["n_fft"], length});
    const Symbol before = a("floordiv", {spare, 2});
    return a("constant_pad_nd", {window, listOf({before, a("sub", {spare, before})})});
}

const char* frameNormOf(const Arguments& a)
{
    return a.flag("normalized") ? "ortho" : "backward";
}

Symbol shortTimeTransform(const Arguments& a)
{
    Symbol signal = a.self();
    if (a.has("center") && a.flag("center")) {
        const Symbol half = a("floordiv", {a["n_fft"], 2});
        signal = a("squeeze", {a("pad", {a("unsqueeze", {signal, -2}), listOf({half, half}), a["pad_mode"]}), -2});
    }
    if (a.has("align_to_window") && a.flag("align_to_window") && a.has("win_length")) {
        const Symbol margin = a("floordiv", {a("sub", {a["n_fft"], a["win_length"]}), 2});
        signal = a("constant_pad_nd", {signal, listOf({margin, margin})});
    }
    const Symbol frames = a("mul", {a("unfold", {signal, -1, a["n_fft"], hopOf(a)}), frameWindow(a, signal)});
    const Symbol isOneSided = a.has("onesided") ? a["onesided"] : a("__not__", {a("is_complex", {frames})});
    const Symbol spectra = a.branch(
        isOneSided, [&](const Emitter& emit) { return emit("fft_rfft", {frames, none, -1, frameNormOf(a)}); },
        [&](const Emitter& emit) { return emit("fft_fft", {frames, none, -1, frameNormOf(a)}); });
    const Symbol result = a("transpose", {spectra, -1, -2});
    return a.has("return_complex") && !a.flag("return_complex") ? a("view_as_real", {result}) : result;
}

/// Adds up [..., frames, samples], with each frame where it was cut from.
Symbol overlappedAndAdded(const Arguments& a, const Symbol& frames)
{
    const Symbol hop = hopOf(a);
    const Symbol length = a("add", {a["n_fft"], a("mul", {hop, a("sub", {a("size", {frames, -2}), 1})})});
    const Symbol sizes = a("add", {a("slice", {a("size", {frames}), 0, -2}), listOf({length})});
    return a("unfold_backward", {frames, sizes, -1, a["n_fft"], hop});
}

Symbol framesOfSpectra(const Arguments& a)
{
    const Symbol spectra = a("transpose", {a.self(), -1, -2});
    if (a.flag("return_complex"))
        return a("fft_ifft", {spectra, none, -1, frameNormOf(a)});
    // Of a whole spectrum, the first half is read.
    return a("fft_irfft", {spectra, a["n_fft"], -1, frameNormOf(a)});
}

Symbol inverseShortTimeTransform(const Arguments& a)
{
    constexpr double leastOverlap = 1e-11;
    const Symbol bins = a("size", {a.self(), -2});
    const Symbol isOneSided = a.has("onesided") ? a["onesided"] : a("ne", {bins, a["n_fft"]});
    const Symbol spared = a("mul", {a("Int", {isOneSided}), a("floordiv", {a("sub", {a["n_fft"], 1}), 2})});
    const Symbol expected = a("sub", {a["n_fft"], spared});
    requiredWithin(a, bins, expected, expected, "the number of frequencies");

    const Symbol frames = framesOfSpectra(a);
    const Symbol window = frameWindow(a, frames);
    const Symbol squares = a("expand", {a("mul", {window, window}), listOf({a("size", {frames, -2}), a["n_fft"]})});
    const Symbol start = a.flag("center") ? a("floordiv", {a["n_fft"], 2}) : Symbol::ofInt(0);
    Symbol end = a.has("length") ? a("add", {start, a["length"]}) : Symbol();
    if (!a.has("length") && a.flag("center"))
        end = a("neg", {start});
    const auto trimmed = [&](const Symbol& x) { return a("slice", {overlappedAndAdded(a, x), -1, start, end}); };
    const Symbol overlap = trimmed(squares);
    raiseWhere(a, a("lt", {a("abs", {a("detach", {overlap})}), leastOverlap}),
               Symbol::ofString("the windows of istft add up to 0 at some sample, so it cannot be restored"));
    Symbol signal = a("div", {trimmed(a("mul", {frames, window})), overlap});
    if (!a.has("length"))
        return signal;
    return a("constant_pad_nd", {signal, listOf({0, a("sub", {a["length"], a("size", {signal, -1})})})});
}

} // namespace

void addFourier(Table& table)
{
    addPublicTransforms(table);
    addKernelTransforms(table);
    for (const bool isInverse : {false, true}) {
        table.add(isInverse ? "fft_ifftshift" : "fft_fftshift", "self dim:li=None", [isInverse](const Arguments& a) {
            return a.same("fft_shift", {a.self(), a.intList("dim")}, {{"inverse", isInverse}});
        });
    }
    table.add("fft_fftfreq", "n:i d:n=1.0 FACTORY", [](const Arguments& a) { return sampleFrequencies(a, false); });
    table.add("fft_rfftfreq", "n:i d:n=1.0 FACTORY", [](const Arguments& a) { return sampleFrequencies(a, true); });

    const std::string framing = "self n_fft:i hop_length:i=None win_length:i=None window:t=None ";
    const std::string rest = "normalized:b=False onesided:b=None return_complex:b=None align_to_window:b=None";
    table.add("stft", framing + rest, shortTimeTransform);
    table.add("stft stft.center", framing + "center:b=True pad_mode:s='reflect' " + rest, shortTimeTransform);
    table.add("istft",
              framing + "center:b=True normalized:b=False onesided:b=None length:i=None return_complex:b=False",
              inverseShortTimeTransform);
}

} // namespace backstep::aten
