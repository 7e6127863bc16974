#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"
#include "core/ops/Convention.h"

#include <cmath>
#include <numeric>

namespace backstep::aten {
namespace {

/// PyTorch lists the widths in pairs, from the last axis on.
Symbol paddedIn(const Arguments& a, const char* mode, const char* widthsName)
{
    const Symbols widths = a.elements(widthsName);
    if (widths.size() % 2 != 0)
        a.refuseValueOf(widthsName);
    const int count = countOf(widths) / 2;
    Symbols pads(widths.size());
    Dims axes;
    for (int index = 0; index < countOf(widths); ++index)
        pads[index / 2 + (index % 2) * count] = widths[index];
    for (int index = 1; index <= count; ++index)
        axes.push_back(-index);
    const bool isFilled = a.has("value") && (!a["value"].isConstant() || a["value"].asReal() != 0);
    const Symbol padded =
        a.same("pad", {a.self(), Symbol::ofList(pads), isFilled ? a.castLike(a["value"], a.self()) : Symbol(), axes},
               {{"mode", mode}});
    return mode == std::string_view("reflect") || mode == std::string_view("wrap") ? checked(padded) : padded;
}

Symbol paddedAsAsked(const Arguments& a)
{
    static const std::map<std::string_view, const char*> modes{
        {"constant", "constant"}, {"reflect", "reflect"}, {"replicate", "edge"}, {"circular", "wrap"}};
    const auto found = modes.find(a.text("mode"));
    if (found == modes.end())
        a.refuseValueOf("mode");
    return paddedIn(a, found->second, "pad");
}

/// The call's factors, one for each axis, or None.
Symbol scaleFactors(const Arguments& a, int rank)
{
    if (a.has("scale_factors"))
        return a["scale_factors"];
    Symbols factors;
    for (const char* name : {"scales", "scales_d", "scales_h", "scales_w"}) {
        if (a.has(name))
            factors.push_back(a[name]);
    }
    return countOf(factors) == rank ? Symbol::ofList(factors) : Symbol();
}

/// Whether PyTorch's kernels may do otherwise with these factors than ONNX does. A factor below 1.5 can leave an axis
/// of several elements at its size, and any fraction can disagree with the size that is given beside it.
bool mayDifferFromOnnx(const Symbol& factors, bool hasSizes)
{
    return !factors.isConstant() || std::ranges::any_of(factors.items, [&](const Symbol& factor) {
        const double by = factor.asReal();
        return by > 1 && (by < 1.5 || (hasSizes && by != std::floor(by)));
    });
}

Symbol resizedBy(const Arguments& a, int rank, Attributes attributes)
{
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), 2);
    attributes.emplace("axes", axes);
    const Facts facts{a.self().dtype, rank + 2};
    const Symbol factors = scaleFactors(a, rank);
    Symbol sizes = a.intList("output_size");
    const bool alignsCorners = a.has("align_corners") && a.flag("align_corners");
    if (alignsCorners && attributes.contains("antialias"))
        attributes.emplace(conventionAttribute, pyTorchConvention);
    if (alignsCorners)
        attributes["coordinate_transformation_mode"] = "align_corners";
    if (!factors.isNone() && !alignsCorners) {
        const auto isShort = [](const Symbol& x) {
            return x.isConstant() && static_cast<float>(x.asReal()) == x.asReal();
        };
        const bool areShort = factors.hasItems() && std::ranges::all_of(factors.items, isShort);
        const Symbol scales = a.cast(factors, areShort ? DType::Float32 : DType::Float64);
        if (!mayDifferFromOnnx(factors, !sizes.isNone()))
            return a.make("resize", {a.self(), none, scales}, facts, attributes);
        attributes.emplace(conventionAttribute, pyTorchConvention);
        return a.make("resize", {a.self(), none, scales, sizes}, facts, attributes);
    }
    // With aligned corners PyTorch uses the factors for nothing but the sizes.
    if (sizes.isNone()) {
        const Symbol from = a.cast(a("slice", {a("size", {a.self()}), 2}), DType::Float64);
        sizes = a.cast(a("mul", {from, a.cast(factors, DType::Float64)}), DType::Int64);
    }
    return a.make("resize", {a.self(), none, none, sizes}, facts, attributes);
}

void addUpsampling(Table& table, const std::string& name, int rank, const Attributes& attributes)
{
    const char* corners = attributes.contains("nearest_mode") ? "" : " align_corners:b";
    const char* const separate[] = {"scales:n=None", "scales_h:n=None scales_w:n=None",
                                    "scales_d:n=None scales_h:n=None scales_w:n=None"};
    const Lowering lowering = [=](const Arguments& a) { return resizedBy(a, rank, attributes); };
    table.add(name, fmt::format("input output_size:l-{} scale_factors:l-", corners), lowering);
    table.add(name, fmt::format("self output_size:l{} {}", corners, separate[rank - 1]), lowering);
}

/// The last three axes of `x` become `parts`, trade places as `equation` says, and are joined again as `whole`.
Symbol rearrangedPixels(const Emitter& emit, const Symbol& x, const Symbol& parts, const char* equation,
                        const Symbol& whole)
{
    const Symbol leading = emit("slice", {emit("size", {x}), 0, -3});
    const Symbol moved = emit("einsum", {equation, listOf({emit("reshape", {x, emit("add", {leading, parts})})})});
    return emit("reshape", {moved, emit("add", {leading, whole})});
}

Symbol shuffledPixels(const Arguments& a)
{
    const Symbol& factor = a["upscale_factor"];
    const Symbol height = a("size", {a.self(), -2});
    const Symbol width = a("size", {a.self(), -1});
    const Symbol channels = a("floordiv", {a("size", {a.self(), -3}), a("mul", {factor, factor})});
    return rearrangedPixels(a, a.self(), listOf({channels, factor, factor, height, width}), "...cijhw->...chiwj",
                            listOf({channels, a("mul", {height, factor}), a("mul", {width, factor})}));
}

Symbol unshuffledPixels(const Arguments& a)
{
    const Symbol& factor = a["downscale_factor"];
    const Symbol height = a("floordiv", {a("size", {a.self(), -2}), factor});
    const Symbol width = a("floordiv", {a("size", {a.self(), -1}), factor});
    const Symbol channels = a("size", {a.self(), -3});
    return rearrangedPixels(a, a.self(), listOf({channels, height, factor, width, factor}), "...chiwj->...cijhw",
                            listOf({a("mul", {channels, a("mul", {factor, factor})}), height, width}));
}

/// PyTorch numbers the choices.
const char* numberedChoice(const Arguments& a, const char* name, ArrayRef<const char*> choices)
{
    const std::int64_t number = a.integer(name);
    if (number < 0 || number >= std::ssize(choices))
        a.refuseValueOf(name);
    return choices[number];
}

Symbol sampledOnGrid(const Arguments& a)
{
    return a.same("grid_sample", {a.self(), a["grid"]},
                  {{"mode", numberedChoice(a, "interpolation_mode", {"linear", "nearest", "cubic"})},
                   {"padding_mode", numberedChoice(a, "padding_mode", {"zeros", "border", "reflection"})},
                   {"align_corners", a.flag("align_corners")}});
}

Symbol affineGridOf(const Arguments& a)
{
    return a.make("affine_grid", {a.self(), a.intList("size")}, {a.self().dtype},
                  {{"align_corners", a.flag("align_corners")}});
}

} // namespace

void addResampling(Table& table)
{
    table.add("pad", "self pad:l mode:s='constant' value:n=None", paddedAsAsked);
    table.add("constant_pad_nd", "self pad:l value:n=0",
              [](const Arguments& a) { return paddedIn(a, "constant", "pad"); });
    const char* const transformation = "coordinate_transformation_mode";
    for (const int rank : {1, 2, 3}) {
        table.add(fmt::format("reflection_pad{}d", rank), "self padding:l",
                  [](const Arguments& a) { return paddedIn(a, "reflect", "padding"); });
        table.add(fmt::format("replication_pad{}d", rank), "self padding:l",
                  [](const Arguments& a) { return paddedIn(a, "edge", "padding"); });
        addUpsampling(table, fmt::format("upsample_nearest{}d", rank), rank,
                      {{transformation, "asymmetric"}, {"nearest_mode", "floor"}});
        addUpsampling(table, fmt::format("_upsample_nearest_exact{}d", rank), rank,
                      {{"nearest_mode", "round_prefer_ceil"}});
    }
    addUpsampling(table, "upsample_linear1d", 1, {{"mode", "linear"}});
    addUpsampling(table, "upsample_bilinear2d", 2, {{"mode", "linear"}});
    addUpsampling(table, "upsample_trilinear3d", 3, {{"mode", "linear"}});
    addUpsampling(table, "upsample_bicubic2d", 2, {{"mode", "cubic"}});
    addUpsampling(table, "_upsample_bilinear2d_aa", 2, {{"mode", "linear"}, {"antialias", 1}, {"exclude_outside", 1}});
    addUpsampling(table, "_upsample_bicubic2d_aa", 2,
                  {{"mode", "cubic"}, {"antialias", 1}, {"exclude_outside", 1}, {"cubic_coeff_a", -0.5}});
    table.add("grid_sampler grid_sampler_2d grid_sampler_3d",
              "input grid:t interpolation_mode padding_mode align_corners", sampledOnGrid);
    table.add("affine_grid_generator", "theta:t size:l align_corners", affineGridOf);
    table.add("pixel_shuffle", "self upscale_factor:i", shuffledPixels);
    table.add("pixel_unshuffle", "self downscale_factor:i", unshuffledPixels);
    table.add("channel_shuffle", "self groups:i", [](const Arguments& a) {
        return a("flatten", {a("transpose", {a("unflatten", {a.self(), 1, listOf({a["groups"], -1})}), 1, 2}), 1, 2});
    });
}

} // namespace backstep::aten
