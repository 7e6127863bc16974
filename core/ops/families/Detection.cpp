#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"
#include "core/ops/Window.h"

#include <array>
#include <cmath>
#include <limits>

namespace backstep::ops {
namespace {

constexpr double BelowAll = -std::numeric_limits<double>::infinity();

/// The largest of `counts`, which decides a shape, and at least 1.
std::int64_t mostSamples(Expr counts)
{
    constexpr double limit = 1 << 12;
    const double most = read(reduce(Primitive::ReduceMax, counts, allAxes(counts))).item();
    if (std::isnan(most) || most > limit)
        fail("a bin of a region spans {} elements, and at most {} are supported", most, limit);
    return static_cast<std::int64_t>(std::max(most, 1.0));
}

Expr regionsOf(const Call& call, std::int64_t columns)
{
    requireFloat(call.input(0), "x");
    requireRank(call.input(0), 4, "x");
    const Expr regions = call.input(1);
    requireFloat(regions, "rois");
    requireRank(regions, 2, "rois");
    requireSizes(regions, {regions.size(0), columns}, "rois");
    return regions;
}

/// One column of the regions, along axis 2 of a tensor of rank `rank`.
Expr regionColumn(Expr regions, int column, int rank)
{
    return alongAxis(slice(regions, 1, column, 1), 2, rank);
}

/// [1, channels, batch, height, width], in which one flat position reaches every image.
Expr batchAsSpace(Expr x)
{
    return unsqueeze(swapAxes(x, 0, 1), 0);
}

/// The same indices, checked against the batch.
Expr imagesOf(Expr indices, Expr x)
{
    return take(iota(x.trace(), {x.size(0)}), 0, fromTheFront(indices, x.size(0)));
}

/// One spatial axis of `roi_align`, over [1, tap, region, bin row, bin column, sample row, sample column].
struct AlignedAxis {
    static constexpr int Rank = 7;

    /// The samples in a bin of each region, which may be fewer than there is room for.
    Expr count;
    Expr isSampled;
    Taps taps;

    AlignedAxis(const Call& call, Expr regions, int axis)
    {
        const bool isShifted =
            choice(call, "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == "half_pixel";
        const auto corner = [&](int column) {
            return regionColumn(regions, column, Rank) * call.real("spatial_scale") - (isShifted ? 0.5 : 0);
        };
        const Expr start = corner(1 - axis);
        const Expr extent = corner(3 - axis) - start;
        const std::int64_t bins = windowSetting(call, axis == 0 ? "output_height" : "output_width");
        const Expr bin = (isShifted ? extent : maximum(extent, scalarLike(extent, 1))) / static_cast<double>(bins);
        const auto ratio = static_cast<double>(call.integer("sampling_ratio"));
        count = ratio > 0 ? scalarLike(bin, ratio) : ceil(detach(bin));
        const Expr samples = countingLike(bin, 5 + axis, mostSamples(count));
        isSampled = samples < count;
        count = maximum(count, scalarLike(count, 1));

        // Up to one element outside, a sample is read at the edge. Further out it is 0.
        const Expr at = start + countingLike(bin, 3 + axis, bins) * bin + (samples + 0.5) * bin / count;
        const auto size = static_cast<double>(call.input(0).size(2 + axis));
        taps = linearTaps(select(at <= 0, 0, select(at >= size - 1, size - 1, at)));
        taps.positions = select(isSampled & (at >= -1) & (at <= size), taps.positions, -1);
    }
};

Expr roiAlign(const Call& call)
{
    const Expr x = call.input(0);
    const Expr regions = regionsOf(call, 4);
    requireSizes(call.input(2), {regions.size(0)}, "batch_indices");
    const Expr images = alongAxis(imagesOf(asIndices(call.input(2), "batch_indices"), x), 2, AlignedAxis::Rank);
    const AlignedAxis rows(call, regions, 0);
    const AlignedAxis columns(call, regions, 1);
    const Expr terms = squeeze(
        weightedTaps(batchAsSpace(x), {nearestTaps(cast(images, regions.dtype())), rows.taps, columns.taps}), 0);
    const Dims withinBin{1, 5, 6};
    Expr pooled;
    if (choice(call, "mode", {"avg", "max"}) == "avg") {
        pooled = sum(terms, withinBin) / cast(rows.count * columns.count, terms.dtype());
    } else {
        // ONNX takes the largest of the weighted corners, and not of the interpolated samples.
        const Expr isSampled = rows.isSampled & columns.isSampled;
        pooled = select(reduce(Primitive::ReduceMax, isSampled, withinBin),
                        reduce(Primitive::ReduceMax, select(isSampled, terms, BelowAll), withinBin), 0);
    }
    return swapAxes(withoutAxes(pooled, withinBin), 0, 1);
}

/// The positions along a spatial axis that the bins of `max_roi_pool` cover, and -1 where one is smaller than the
/// largest, over [row, column, region, bin row, bin column].
Expr pooledPositions(const Call& call, Expr regions, int axis, std::int64_t bins)
{
    const auto corner = [&](int column) {
        const Expr scaled = regionColumn(regions, column, 5) * call.real("spatial_scale");
        return sign(scaled) * floor(abs(scaled) + 0.5);
    };
    const Expr start = corner(2 - axis);
    const Expr bin = maximum(corner(4 - axis) - start + 1, scalarLike(start, 1)) / static_cast<double>(bins);
    const auto size = static_cast<double>(call.input(0).size(2 + axis));
    const Expr counted = countingLike(bin, 3 + axis, bins);
    const Expr first = clamp(floor(counted * bin) + start, 0, size);
    const Expr end = clamp(ceil((counted + 1) * bin) + start, 0, size);
    const Expr positions = first + countingLike(bin, axis, mostSamples(end - first));
    return cast(select(positions < end, positions, -1), DType::Int64);
}

Expr maxRoiPool(const Call& call)
{
    const Expr x = call.input(0);
    const Expr regions = detach(regionsOf(call, 5));
    const Dims bins = windowSettings(call, "pooled_shape", 2, 1);
    const Expr images = alongAxis(imagesOf(cast(slice(regions, 1, 0, 1), DType::Int64), x), 2, 5);
    const Expr rows = pooledPositions(call, regions, 0, bins[0]);
    const Expr columns = pooledPositions(call, regions, 1, bins[1]);
    const Expr flat = (images * integer(x.trace(), x.size(2)) + rows) * integer(x.trace(), x.size(3)) + columns;
    const Expr positions = reshape(select((rows < 0) | (columns < 0), -1, flat),
                                   {1, 1, flat.size(0) * flat.size(1), regions.size(0) * bins[0] * bins[1]});

    const Expr planes = reshape(batchAsSpace(x), {x.size(1), x.size(0) * x.size(2) * x.size(3)});
    const Expr patches = reshape(take(planes, 1, positions), withSize(positions.sizes(), 1, x.size(1)));
    const Expr largest = largestOfWindows(select(positions < 0, BelowAll, patches), positions).values;
    const Expr pooled = select(slice(positions, 2, 0, 1) < 0, 0, largest);
    return swapAxes(reshape(pooled, joined({x.size(1), regions.size(0)}, bins)), 0, 1);
}

/// In float32, where ONNX Runtime decides too.
struct DetectedBox {
    std::array<float, 2> low{};
    std::array<float, 2> high{};

    DetectedBox(ArrayRef<double> numbers, bool isCentred)
    {
        for (std::size_t axis = 0; axis < 2; ++axis) {
            const auto first = static_cast<float>(numbers[axis]);
            const auto second = static_cast<float>(numbers[axis + 2]);
            low[axis] = isCentred ? first - second / 2 : std::min(first, second);
            high[axis] = isCentred ? first + second / 2 : std::max(first, second);
        }
    }

    float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

    float intersectionOverUnion(const DetectedBox& other) const
    {
        float shared = 1;
        for (std::size_t axis = 0; axis < 2; ++axis)
            shared *= std::max(0.0F, std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]));
        return shared > 0 ? shared / (area() + other.area() - shared) : 0;
    }
};

struct Suppression {
    std::int64_t mostBoxes = 0;
    double mostOverlap = 0;
    std::optional<double> scoreToBeat;

    /// The best first. A box whose score is NaN is never among them.
    Dims survivors(ArrayRef<DetectedBox> boxes, ArrayRef<double> scores) const
    {
        Dims candidates = axisRange(0, countOf(scores));
        std::erase_if(candidates, [&](std::int64_t box) {
            return std::isnan(scores[box]) || (scoreToBeat && scores[box] <= *scoreToBeat);
        });
        std::ranges::stable_sort(candidates, [&](std::int64_t a, std::int64_t b) { return scores[a] > scores[b]; });
        Dims kept;
        for (const std::int64_t box : candidates) {
            const auto hides = [&](std::int64_t better) {
                return boxes[box].intersectionOverUnion(boxes[better]) > mostOverlap;
            };
            if (std::ssize(kept) < mostBoxes && std::ranges::none_of(kept, hides))
                kept.push_back(box);
        }
        return kept;
    }
};

Suppression suppressionOf(const Call& call)
{
    const auto isGiven = [&](int position) { return call.hasInput(position) && call.input(position).count() > 0; };
    Suppression rule;
    if (isGiven(2))
        rule.mostBoxes = readInteger(call.input(2), "max_output_boxes_per_class");
    if (isGiven(3))
        rule.mostOverlap = read(asScalar(call.input(3), "iou_threshold")).item();
    if (isGiven(4))
        rule.scoreToBeat = read(asScalar(call.input(4), "score_threshold")).item();
    return rule;
}

/// Each choice depends on those before it, and all decide the result's shape, so the host makes them.
Expr nonMaxSuppression(const Call& call)
{
    requireRank(call.input(1), 3, "scores");
    const Dims& sizes = call.input(1).sizes();
    const std::int64_t count = sizes[2];
    requireSizes(call.input(0), {sizes[0], count, 4}, "boxes");
    const Suppression rule = suppressionOf(call);
    const std::vector<double> corners = read(call.input(0)).toDoubles();
    const std::vector<double> scores = read(call.input(1)).toDoubles();
    std::vector<DetectedBox> boxes;
    for (std::size_t first = 0; first < corners.size(); first += 4)
        boxes.emplace_back(ArrayRef<double>(corners).slice(first, 4), call.flag("center_point_box"));

    Dims selected;
    for (std::int64_t row = 0; row * count < std::ssize(scores); ++row) {
        const std::int64_t image = row / sizes[1];
        for (const std::int64_t box : rule.survivors(ArrayRef<DetectedBox>(boxes).slice(image * count, count),
                                                     ArrayRef<double>(scores).slice(row * count, count)))
            selected.insert(selected.end(), {image, row % sizes[1], box});
    }
    return constant(call.trace(), Tensor::fromInts(DType::Int64, {std::ssize(selected) / 3, 3}, selected));
}

} // namespace

void addDetection(Family family)
{
    family
        .add("roi_align", {"x", "rois", "batch_indices"}, "Pools each region [x1, y1, x2, y2] by interpolation.",
             roiAlign)
        .attribute("output_height", 1)
        .attribute("output_width", 1)
        .attribute("mode", "avg")
        .attribute("sampling_ratio", 0)
        .attribute("spatial_scale", 1.0)
        .attribute("coordinate_transformation_mode", "half_pixel");
    family
        .add("max_roi_pool", {"x", "rois"}, "The largest element of each bin of each region [image, x1, y1, x2, y2].",
             maxRoiPool)
        .required("pooled_shape", Dims{2, 2})
        .attribute("spatial_scale", 1.0);
    family
        .add("non_max_suppression",
             {"boxes", "scores", "max_output_boxes_per_class?", "iou_threshold?", "score_threshold?"},
             "[image, class, box] for the best boxes that overlap no better one too much.", nonMaxSuppression)
        .outputs({"selected"})
        .attribute("center_point_box", 0)
        .noGradient();
}

} // namespace backstep::ops
