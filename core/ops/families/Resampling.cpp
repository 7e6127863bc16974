#include "core/ops/Composites.h"
#include "core/ops/Operands.h"

#include <cmath>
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
};

/// Where in the input an element of the result lies.
double sourceCoordinate(std::string_view mode, const ResizedAxis& resized, double position)
{
    const auto from = static_cast<double>(resized.from);
    const auto to = static_cast<double>(resized.to);
    if (mode == "asymmetric")
        return position * from / resized.exactLength;
    if (mode == "align_corners")
        return resized.exactLength == 1 ? 0 : position * (from - 1) / (resized.exactLength - 1);
    if (mode == "pytorch_half_pixel" && resized.to == 1)
        return 0;
    const double offset = mode == "half_pixel_symmetric" ? from / 2 * (1 - to / resized.exactLength) : 0;
    return offset + (position + 0.5) * from / resized.exactLength - 0.5;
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
struct Taps {
    Dims sources;
    std::vector<double> weights;
};

void addTaps(Taps& taps, const Call& call, const ResizedAxis& resized, double coordinate)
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

Expr resizeAxis(const Call& call, Expr x, const ResizedAxis& resized)
{
    const std::string_view mode =
        choice(call, "coordinate_transformation_mode",
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"});
    if (resized.exactLength == static_cast<double>(resized.from))
        return x;
    Taps taps;
    for (std::int64_t position = 0; position < resized.to; ++position)
        addTaps(taps, call, resized, sourceCoordinate(mode, resized, static_cast<double>(position)));

    const int axis = resized.axis;
    const std::int64_t count = std::ssize(taps.sources);
    const Expr sources = constant(call.trace(), Tensor::fromInts(DType::Int64, {count}, taps.sources));
    const Expr picked =
        gather(x, axis, broadcast(alongAxis(sources, axis, x.rank()), withSize(x.sizes(), axis, count)));
    if (taps.weights.empty())
        return picked;
    requireFloat(x, "x");
    const Expr weights = constant(call.trace(), Tensor::fromDoubles(x.dtype(), {count}, taps.weights));
    const DimsRef sizes = x.sizes();
    const Dims grouped = joined(sizes.slice(0, axis), {resized.to, count / resized.to}, sizes.slice(axis + 1));
    return squeeze(sum(reshape(picked * alongAxis(weights, axis, x.rank()), grouped), {axis + 1}), axis + 1);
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
    if (hasSizes) {
        for (int i = 0; i < countOf(axes); ++i)
            lengths[i] /= static_cast<double>(x.size(axes[i]));
        std::ranges::fill(lengths, policy == "not_larger" ? std::ranges::min(lengths) : std::ranges::max(lengths));
    }
    for (int i = 0; i < countOf(axes); ++i)
        lengths[i] *= static_cast<double>(x.size(axes[i]));
    return lengths;
}

Expr resize(const Call& call)
{
    Expr x = call.input(0);
    const auto isGiven = [&](int position) { return call.hasInput(position) && call.input(position).count() > 0; };
    if (isGiven(2) == isGiven(3))
        fail("resize needs either 'scales' or 'sizes'");
    const Dims axes = call.hasAttribute("axes") ? normalizeAxes(call.integers("axes"), x.rank()) : allAxes(x);
    const std::vector<double> lengths = exactLengths(call, axes, isGiven(3));
    for (int i = 0; i < countOf(axes); ++i) {
        const std::int64_t from = x.size(axes[i]);
        const double length = std::floor(lengths[i] + (isGiven(3) ? 0.5 : 0));
        const bool isPossible = from == 0 ? length == 0 : length >= 1 && length <= LongestResizedAxis;
        if (!isPossible)
            fail("cannot resize axis {} of {} to {}", axes[i], typeOf(x), lengths[i]);
        x = resizeAxis(call, x, {static_cast<int>(axes[i]), from, static_cast<std::int64_t>(length), lengths[i]});
    }
    return x;
}

} // namespace

void addResampling(Family family)
{
    // `roi` and `extrapolation_value` concern only a transformation mode that is refused.
    family.add("resize", {"x", "roi?", "scales?", "sizes?"}, "Interpolates to other sizes.", resize)
        .attribute("mode", "nearest")
        .attribute("coordinate_transformation_mode", "half_pixel")
        .attribute("nearest_mode", "round_prefer_floor")
        .attribute("cubic_coeff_a", -0.75)
        .attribute("exclude_outside", 0)
        .attribute("antialias", 0)
        .attribute("extrapolation_value", 0.0)
        .attribute("keep_aspect_ratio_policy", "stretch")
        .optional("axes", Dims{2, 3});
}

} // namespace backstep::ops
