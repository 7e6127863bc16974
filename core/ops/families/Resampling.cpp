#include "core/ops/Composites.h"
#include "core/ops/Convention.h"
#include "core/ops/Operands.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace backstep::ops {
namespace {

/// The taps are worked out while tracing, so a damaged file must not ask for billions.
constexpr double LongestResizedAxis = 1 << 20;

struct ResizedAxis {
    int axis = 0;
    std::int64_t from = 0;
    std::int64_t to = 0;
    /// `to` before rounding.
    double exactLength = 0;
    /// Whether a float32 scale gave that. It stands for a number such as 0.7, so what is computed from it is rounded
    /// to float32 as well before it becomes a size or an index.
    bool isScaledInFloat32 = false;
    /// The part that "tf_crop_and_resize" takes, from 0 to 1.
    double cropStart = 0;
    double cropEnd = 1;

    double rounded(double value) const { return isScaledInFloat32 ? static_cast<float>(value) : value; }
    double unscaled(double position) const { return rounded(position * static_cast<double>(from) / exactLength); }
};

/// Where in the input an element of the result lies.
double sourceCoordinate(std::string_view mode, const ResizedAxis& resized, double position)
{
    const auto from = static_cast<double>(resized.from);
    const auto to = static_cast<double>(resized.to);
    if (mode == "tf_crop_and_resize") {
        const double share = resized.to == 1 ? 0.5 : position / (to - 1);
        return static_cast<float>(std::lerp(resized.cropStart, resized.cropEnd, share) * (from - 1));
    }
    if (resized.to == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel"))
        return 0;
    if (mode == "align_corners")
        return position * (from - 1) / (to - 1);
    if (mode == "asymmetric" || mode == "tf_half_pixel_for_nn")
        return resized.unscaled(mode == "asymmetric" ? position : position + 0.5);
    const double offset = mode == "half_pixel_symmetric" ? from / 2 * (1 - to / resized.exactLength) : 0;
    return offset + resized.unscaled(position + 0.5) - 0.5;
}

double nearestTo(std::string_view mode, double coordinate)
{
    if (mode == "floor" || mode == "ceil")
        return mode == "floor" ? std::floor(coordinate) : std::ceil(coordinate);
    return mode == "round_prefer_floor" ? std::ceil(coordinate - 0.5) : std::floor(coordinate + 0.5);
}

double cubicWeight(double distance, double a)
{
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// For each element of the result, in a row: the elements that it is made of, and their weights.
struct ResizeTaps {
    Dims sources;
    std::vector<double> weights;
};

void addTaps(ResizeTaps& taps, const Call& call, const ResizedAxis& resized, double coordinate)
{
    const auto addSource = [&](double source) {
        taps.sources.push_back(std::llround(std::clamp(source, 0.0, static_cast<double>(resized.from - 1))));
    };
    const std::string_view mode = choice(call, "mode", {"nearest", "linear", "cubic"});
    if (mode == "nearest") {
        addSource(nearestTo(choice(call, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                            coordinate));
        return;
    }
    const double stretch =
        call.flag("antialias") ? std::max(1.0, static_cast<double>(resized.from) / resized.exactLength) : 1;
    const auto reach = static_cast<std::int64_t>(std::ceil((mode == "linear" ? 1 : 2) * stretch));
    std::vector<double> weights;
    for (std::int64_t offset = 1 - reach; offset <= reach; ++offset) {
        const double source = std::floor(coordinate) + static_cast<double>(offset);
        const double distance = std::abs(source - coordinate) / stretch;
        const bool isExcluded =
            call.flag("exclude_outside") && (source < 0 || source >= static_cast<double>(resized.from));
        const double weight =
            mode == "linear" ? std::max(0.0, 1 - distance) : cubicWeight(distance, call.real("cubic_coeff_a"));
        addSource(source);
        weights.push_back(isExcluded ? 0 : weight);
    }
    const double total = std::reduce(weights.begin(), weights.end());
    for (const double weight : weights)
        taps.weights.push_back(weight / total);
}

Expr interpolated(Expr x, const ResizedAxis& resized, const ResizeTaps& taps)
{
    const int axis = resized.axis;
    const std::int64_t count = std::ssize(taps.sources);
    const Expr sources = constant(x.trace(), Tensor::fromInts(DType::Int64, {count}, taps.sources));
    const Expr picked =
        gather(x, axis, broadcast(alongAxis(sources, axis, x.rank()), withSize(x.sizes(), axis, count)));
    if (taps.weights.empty())
        return picked;
    const Expr weights =
        cast(constant(x.trace(), Tensor::fromDoubles(heldAs(x.dtype()), {count}, taps.weights)), x.dtype());
    const DimsRef sizes = x.sizes();
    const Dims grouped = joined(sizes.slice(0, axis), {resized.to, count / resized.to}, sizes.slice(axis + 1));
    return squeeze(sum(reshape(picked * alongAxis(weights, axis, x.rank()), grouped), {axis + 1}), axis + 1);
}

/// With `antialias`, PyTorch takes only its scale from the corners.
bool alignsOnlyScale(const Call& call)
{
    return conventionOf(call) == Convention::PyTorch && call.flag("antialias") &&
           call.text("coordinate_transformation_mode") == "align_corners";
}

std::string_view transformationOf(const Call& call)
{
    if (alignsOnlyScale(call))
        return "half_pixel";
    return choice(call, "coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

/// Marks in `isOutside` what a crop reads outside the input.
Expr resizeAxis(const Call& call, Expr x, const ResizedAxis& resized, Expr& isOutside)
{
    const std::string_view mode = transformationOf(call);
    const bool crops = resized.cropStart != 0 || resized.cropEnd != 1;
    const bool isUnscaled = resized.to == resized.from && resized.exactLength == static_cast<double>(resized.from);
    if (resized.from == 0 || (isUnscaled && !crops))
        return x;
    ResizeTaps taps;
    Dims outside;
    for (std::int64_t position = 0; position < resized.to; ++position) {
        const double coordinate = sourceCoordinate(mode, resized, static_cast<double>(position));
        const bool isInside = coordinate >= 0 && coordinate <= static_cast<double>(resized.from - 1);
        outside.push_back(crops && !isInside ? 1 : 0);
        addTaps(taps, call, resized, outside.back() == 0 ? coordinate : 0);
    }
    if (std::ranges::count(outside, 1) > 0) {
        const Expr marks = constant(x.trace(), Tensor::fromInts(DType::Bool, {resized.to}, outside));
        const Expr here = alongAxis(marks, resized.axis, x.rank());
        isOutside = isOutside.defined() ? isOutside | here : here;
    }
    return interpolated(x, resized, taps);
}

/// The length of each of `axes`, before rounding.
std::vector<double> exactLengths(const Call& call, const Dims& axes, bool hasSizes)
{
    const Expr x = call.input(0);
    const Expr given = call.input(hasSizes ? 3 : 2);
    requireSizes(given, {countOf(axes)}, hasSizes ? "sizes" : "scales");
    std::vector<double> lengths = read(given).toDoubles();
    const std::string_view policy = choice(call, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (hasSizes && (policy == "stretch" || axes.empty()))
        return lengths;
    // As a fraction, so that the axis that decides it comes out whole.
    double wanted = lengths.empty() ? 0 : lengths[0];
    double had = hasSizes ? static_cast<double>(x.size(axes[0])) : 1;
    for (int i = 1; hasSizes && i < countOf(axes); ++i) {
        const auto size = static_cast<double>(x.size(axes[i]));
        if ((lengths[i] * had < wanted * size) == (policy == "not_larger")) {
            wanted = lengths[i];
            had = size;
        }
    }
    for (int i = 0; i < countOf(axes); ++i)
        lengths[i] = (hasSizes ? wanted : lengths[i]) * static_cast<double>(x.size(axes[i])) / had;
    return lengths;
}

/// The length that gives the scale of aligned corners.
double lengthOfAlignedScale(const ResizedAxis& axis)
{
    return axis.to == 1 ? std::numeric_limits<double>::infinity()
                        : static_cast<double>(axis.from * (axis.to - 1)) / static_cast<double>(axis.from - 1);
}

std::vector<ResizedAxis> resizedAxes(const Call& call)
{
    const Expr x = call.input(0);
    const auto isGiven = [&](int position) { return call.hasInput(position) && call.input(position).count() > 0; };
    // In PyTorch the scales may place the samples while the sizes count them.
    const bool hasBoth = isGiven(2) && isGiven(3) && conventionOf(call) == Convention::PyTorch;
    if (isGiven(2) == isGiven(3) && !hasBoth)
        fail("resize needs either 'scales' or 'sizes'");
    const Dims axes = call.hasAttribute("axes") ? normalizeAxes(call.integers("axes"), x.rank()) : allAxes(x);
    const std::vector<double> lengths = exactLengths(call, axes, isGiven(3));
    const std::vector<double> scaledLengths = hasBoth ? exactLengths(call, axes, false) : lengths;
    std::vector<double> crop;
    if (transformationOf(call) == "tf_crop_and_resize" && isGiven(1)) {
        requireSizes(call.input(1), {2 * std::ssize(axes)}, "roi");
        crop = read(call.input(1)).toDoubles();
    }
    std::vector<ResizedAxis> resized;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        ResizedAxis axis{.axis = static_cast<int>(axes[i]),
                         .from = x.size(axes[i]),
                         .exactLength = lengths[i],
                         .isScaledInFloat32 = isGiven(2) && call.input(2).dtype() == DType::Float32,
                         .cropStart = crop.empty() ? 0 : crop[i],
                         .cropEnd = crop.empty() ? 1 : crop[axes.size() + i]};
        const double length = std::floor(axis.rounded(lengths[i]) + (isGiven(3) ? 0.5 : 0));
        const bool isUnchanged = lengths[i] == static_cast<double>(axis.from);
        const bool isPossible = axis.from > 0 && length >= 1 && length <= LongestResizedAxis;
        if (!isUnchanged && !isPossible)
            fail("cannot resize axis {} of {} to {}", axes[i], typeOf(x), lengths[i]);
        axis.to = isUnchanged ? axis.from : static_cast<std::int64_t>(length);
        if (hasBoth && scaledLengths[i] >= 1)
            axis.exactLength = scaledLengths[i];
        if (alignsOnlyScale(call) && axis.from > 1)
            axis.exactLength = lengthOfAlignedScale(axis);
        resized.push_back(axis);
    }
    return resized;
}

/// What PyTorch's kernels on the CPU do with an axis whose size its factor leaves unchanged, as 1.1 does to 5. Each
/// copies it or follows the factor, and the gradient's kernel decides that for itself.
struct UnchangedAxisRule {
    UnchangedAxisRule(const Call& call, const std::vector<ResizedAxis>& axes)
    {
        constexpr std::int64_t largestSmallImage = 128;
        const std::string& mode = call.text("mode");
        if (call.flag("antialias") || mode == "linear") {
            copiesValues = true;
            copiesGradient = !call.flag("antialias");
        } else if (mode == "cubic") {
            copiesGradient = std::ranges::all_of(axes, [](const ResizedAxis& axis) { return axis.to == axis.from; });
        } else if (call.text("nearest_mode") == "floor") {
            copiesValues = axes.size() == 2 && axes[0].to + axes[1].to <= largestSmallImage;
            copiesGradient = true;
        }
    }

    Expr choose(Expr copied, Expr resampled) const
    {
        return withGradientOf(copiesGradient ? copied : resampled, copiesValues ? copied : resampled,
                              [](Expr gradient, Expr) { return gradient; });
    }

    bool copiesValues = false;
    bool copiesGradient = false;
};

Expr resize(const Call& call)
{
    const Expr x = call.input(0);
    const bool blendsIntegers = !isFloat(x.dtype()) && call.text("mode") != "nearest";
    Expr y = blendsIntegers ? cast(x, isNarrow(x.dtype()) ? DType::Float32 : DType::Float64) : x;
    Expr isOutside;
    const std::vector<ResizedAxis> axes = resizedAxes(call);
    for (const ResizedAxis& resized : axes) {
        const Expr resampled = resizeAxis(call, y, resized, isOutside);
        const bool mayBeCopied = resized.to == resized.from && conventionOf(call) == Convention::PyTorch;
        y = mayBeCopied ? UnchangedAxisRule(call, axes).choose(y, resampled) : resampled;
    }
    if (isOutside.defined())
        y = select(isOutside, call.real("extrapolation_value"), y);
    return blendsIntegers ? cast(round(clamp(y, traitsOf(x.dtype()).lowest, traitsOf(x.dtype()).largest)), x.dtype())
                          : y;
}

} // namespace

void addResampling(Family family)
{
    withConventions(family.add("resize", {"x", "roi?", "scales?", "sizes?"}, "Interpolates to other sizes.", resize))
        .autocastsToFloat32()
        .attribute("mode", "nearest")
        .attribute("coordinate_transformation_mode", "half_pixel")
        .attribute("nearest_mode", "round_prefer_floor")
        .attribute("cubic_coeff_a", -0.75)
        .attribute("exclude_outside", 0)
        .attribute("antialias", 0)
        .attribute("extrapolation_value", 0.0)
        .attribute("keep_aspect_ratio_policy", "stretch")
        .optional("axes", Dims{2, 3})
        .controlledBy({"roi", "scales", "sizes"});
}

} // namespace backstep::ops
