#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/ops/Sampling.h"

namespace backstep::ops {
namespace {

/// How `grid_sample` sees one spatial axis.
struct WarpedAxis {
    double size = 0;
    bool alignsCorners = false;
    std::string_view padding;

    Expr coordinatesOf(Expr normalized) const
    {
        return alignsCorners ? (normalized + 1) * ((size - 1) / 2) : ((normalized + 1) * size - 1) / 2;
    }

    Expr reflected(Expr coordinates) const
    {
        const double edge = alignsCorners ? 0 : -0.5;
        const double span = alignsCorners ? size - 1 : size;
        if (span == 0)
            return coordinates;
        const Expr phase = rem(abs(coordinates - edge), scalarLike(coordinates, 2 * span));
        return select(phase > span, 2 * span - phase, phase) + edge;
    }

    /// No gradient passes on the border itself, as in PyTorch.
    Expr padded(Expr coordinates) const
    {
        if (padding == "zeros")
            return coordinates;
        const Expr near = padding == "reflection" ? reflected(coordinates) : coordinates;
        return select(near <= 0, 0, select(near >= size - 1, size - 1, near));
    }

    Taps taps(std::string_view mode, Expr normalized) const
    {
        const Expr coordinates = coordinatesOf(normalized);
        Taps found = mode == "linear"  ? linearTaps(padded(coordinates))
                     : mode == "cubic" ? cubicTaps(coordinates)
                                       : nearestTaps(coordinates);
        found.positions = padded(found.positions);
        return found;
    }
};

Expr gridSample(const Call& call)
{
    const Expr x = call.input(0);
    const Expr grid = call.input(1);
    requireRankAtLeast(x, 3, "x");
    requireFloat(grid, "grid");
    requireRank(grid, x.rank(), "grid");
    const int rank = x.rank() - 2;
    const DimsRef sampled = DimsRef(grid.sizes()).slice(1, rank);
    requireSizes(grid, joined({x.size(0)}, sampled, {rank}), "grid");
    const std::string_view mode = choice(call, "mode", {"linear", "nearest", "cubic"});
    const std::string_view padding = choice(call, "padding_mode", {"zeros", "border", "reflection"});

    const Expr points = reshape(grid, {x.size(0), 1, elementCount(sampled), rank});
    std::vector<Taps> taps;
    for (int axis = 0; axis < rank; ++axis) {
        const WarpedAxis warped{static_cast<double>(x.size(2 + axis)), call.flag("align_corners"), padding};
        // A point names the last axis first.
        taps.push_back(warped.taps(mode, squeeze(slice(points, 3, rank - 1 - axis, 1), 3)));
    }
    const Expr values = isFloat(x.dtype()) ? x : cast(x, DType::Float64);
    return cast(reshape(sum(weightedTaps(values, taps), {2}), joined({x.size(0), x.size(1)}, sampled)), x.dtype());
}

Expr affineGrid(const Call& call)
{
    const Expr theta = call.input(0);
    requireFloat(theta, "theta");
    const Dims sizes = readIntegers(call.input(1), "size");
    if ((sizes.size() != 4 && sizes.size() != 5) || std::ranges::min(sizes) < 0)
        fail("'size' must be [batch, channels] and 2 or 3 spatial sizes, but is {}", formatDims(sizes));
    const DimsRef spatial = DimsRef(sizes).slice(2);
    const int rank = countOf(spatial);
    requireSizes(theta, {sizes[0], rank, rank + 1}, "theta");

    const Expr ones = full(call.trace(), theta.dtype(), joined(spatial, {1}), 1);
    Exprs homogeneous;
    for (int axis = rank - 1; axis >= 0; --axis) {
        const auto size = static_cast<double>(spatial[axis]);
        const double span = call.flag("align_corners") && size > 1 ? size - 1 : size;
        homogeneous.push_back(
            broadcast((2 * countingLike(ones, axis, spatial[axis]) - (size - 1)) / span, ones.sizes()));
    }
    homogeneous.push_back(ones);
    const Expr points = reshape(prim::concat(homogeneous, rank), {ones.count(), rank + 1});
    return reshape(matmul(points, swapAxes(theta, 1, 2)), joined({sizes[0]}, spatial, {rank}));
}

} // namespace

void addWarping(Family family)
{
    family.add("grid_sample", {"x", "grid"}, "Interpolates x at the points of a grid that spans -1 to 1.", gridSample)
        .attribute("mode", "linear")
        .attribute("padding_mode", "zeros")
        .attribute("align_corners", 0);
    family.add("affine_grid", {"theta", "size"}, "The grid for grid_sample that applies affine maps.", affineGrid)
        .outputs({"grid"})
        .attribute("align_corners", 0);
}

} // namespace backstep::ops
