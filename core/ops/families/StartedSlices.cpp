#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/ops/Xla.h"

#include <limits>

// Slices of a fixed size whose starts are data. A start is never out of range: it is moved back in, or its slice is
// left out.
namespace backstep::ops {
namespace {

Expr asStarts(Expr starts)
{
    if (!isInteger(starts.dtype()))
        fail("starts must be integers, but are {}", typeOf(starts));
    return cast(starts, DType::Int64);
}

Expr clippedStart(Expr start, Expr x, std::int64_t axis, std::int64_t size)
{
    if (size < 0 || size > x.size(axis))
        fail("axis {} of {} has no slice of size {}", axis, typeOf(x), size);
    return minimum(maximum(start, scalarLike(start, 0)), integer(x.trace(), x.size(axis) - size));
}

/// The axes of `dynamic_slice` or its update, each with the start that is input `firstStart` or a later one.
std::vector<std::pair<int, Expr>> axesWithStarts(const Call& call, int firstStart)
{
    const Dims axes = normalizeAxes(call.integers("axes"), call.input(0).rank());
    if (countOf(axes) != countOf(call.inputs()) - firstStart)
        fail("there must be a start for each of the axes {}", formatDims(axes));
    std::vector<std::pair<int, Expr>> pairs;
    for (const std::int64_t axis : axes)
        pairs.emplace_back(static_cast<int>(axis),
                           asScalar(asStarts(call.input(firstStart + countOf(pairs))), "start"));
    return pairs;
}

/// A start that the device computes becomes indices, so that the host need not wait for it.
Expr sliceFrom(Expr x, int axis, Expr start, std::int64_t size)
{
    start = clippedStart(start, x, axis, size);
    return isOnHost(start) && size > 0 ? slice(x, axis, start, size) : take(x, axis, start + iota(x.trace(), {size}));
}

Expr dynamicSlice(const Call& call)
{
    const Dims& sizes = call.integers("sizes");
    if (sizes.size() != call.integers("axes").size())
        fail("there must be a size for each of the axes {}", formatDims(call.integers("axes")));
    Expr x = call.input(0);
    auto size = sizes.begin();
    for (const auto& [axis, start] : axesWithStarts(call, 1))
        x = sliceFrom(x, axis, start, *size++);
    return x;
}

Expr withSliceReplaced(Expr x, Expr values, ArrayRef<std::pair<int, Expr>> starts)
{
    if (starts.empty()) {
        requireSizes(values, x.sizes(), "update");
        return values;
    }
    const auto [axis, given] = starts.front();
    const std::int64_t size = values.size(axis);
    const Expr part = withSliceReplaced(sliceFrom(x, axis, given, size), values, starts.slice(1));
    const Expr start = clippedStart(given, x, axis, size);
    return isOnHost(start) && size > 0 ? update(x, axis, start, part)
                                       : put(x, axis, start + iota(x.trace(), {size}), part, Combine::Replace);
}

Expr dynamicUpdateSlice(const Call& call)
{
    requireRank(call.input(1), call.input(0).rank(), "update");
    return withSliceReplaced(call.input(0), storableIn(call.input(0), call.input(1)), axesWithStarts(call, 2));
}

Dims optionalAxes(const Call& call, const char* name, int rank)
{
    return call.hasAttribute(name) ? normalizeAxes(call.integers(name), rank) : Dims();
}

/// Its size if it is absent.
int placeIn(const Dims& axes, std::int64_t axis)
{
    return static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
}

/// The axes of x that its slices keep.
Dims keptAxes(const Call& call)
{
    const Expr x = call.input(0);
    const Dims dropped =
        joined(optionalAxes(call, "collapsed_axes", x.rank()), optionalAxes(call, "batch_axes", x.rank()));
    Dims kept = allAxes(x);
    std::erase_if(kept, [&](std::int64_t axis) { return std::ranges::count(dropped, axis) > 0; });
    return kept;
}

Dims unpermuted(const Dims& order)
{
    Dims back = axisRange(0, countOf(order));
    std::ranges::sort(back, {}, [&](std::int64_t axis) { return order[axis]; });
    return back;
}

/// x as a matrix, with the rows that the slices are made of. The axes that every slice covers whole are its columns.
class SliceRows {
public:
    SliceRows(const Call& call, const Dims& sizes) : m_x(call.input(0)), m_order(allAxes(m_x))
    {
        requireRankAtLeast(call.input(1), 1, "starts");
        m_batch = DimsRef(call.input(1).sizes()).slice(0, call.input(1).rank() - 1).vec();
        const auto isCut = [&](std::int64_t axis) { return sizes[axis] != m_x.size(axis); };
        const auto firstWhole = std::stable_partition(m_order.begin(), m_order.end(), isCut);
        const Exprs starts = startsByAxis(call);
        isInside = full(call.trace(), DType::Bool, m_batch, 1);
        positions = full(call.trace(), DType::Int64, m_batch, 0);
        std::int64_t rowCount = 1;
        for (const std::int64_t axis : m_order) {
            const Expr start = clippedStart(starts[axis], m_x, axis, sizes[axis]);
            isInside = isInside & equal(start, starts[axis]);
            if (!isCut(axis))
                continue;
            const Expr first =
                positions * integer(call.trace(), m_x.size(axis)) + withTrailingAxes(start, positions.rank());
            positions = unsqueeze(first, -1) + iota(call.trace(), {sizes[axis]});
            rowCount *= m_x.size(axis);
        }
        isInside =
            reshape(broadcast(withTrailingAxes(isInside, positions.rank()), positions.sizes()), {positions.count(), 1});
        positions = reshape(positions, {positions.count()});
        m_arranged = permute(m_x, m_order).sizes();
        rows = reshape(permute(m_x, m_order),
                       {rowCount, elementCount(DimsRef(m_arranged).slice(firstWhole - m_order.begin()))});
        placeAxes(call, sizes);
    }

    Expr slicesOf(Expr picked) const { return permute(reshape(picked, m_pickedSizes), unpermuted(m_pickedAxes)); }
    Expr rowsOf(Expr slices) const
    {
        requireRank(slices, countOf(m_pickedAxes), "updates");
        requireSizes(permute(slices, m_pickedAxes), m_pickedSizes, "updates");
        return reshape(permute(slices, m_pickedAxes), {positions.count(), rows.size(1)});
    }
    Expr whole(Expr written) const { return permute(reshape(written, m_arranged), unpermuted(m_order)); }

    Expr rows;
    Expr positions;
    /// A column with a flag for each position: whether its slice lay within x before it was moved.
    Expr isInside;

private:
    static Expr withTrailingAxes(Expr x, int rank) { return reshape(x, joined(x.sizes(), Dims(rank - x.rank(), 1))); }

    Exprs startsByAxis(const Call& call) const
    {
        const Expr given = asStarts(call.input(1));
        const Dims started = optionalAxes(call, "start_axes", m_x.rank());
        const Dims batched = optionalAxes(call, "batch_axes", m_x.rank());
        const Dims batchOfStarts = optionalAxes(call, "start_batch_axes", countOf(m_batch));
        if (countOf(started) != given.size(-1) || batched.size() != batchOfStarts.size())
            fail("the starts {} do not fit start_axes, or start_batch_axes does not fit batch_axes", typeOf(given));
        const Expr zeros = full(call.trace(), DType::Int64, m_batch, 0);
        Exprs starts(m_x.rank(), zeros);
        for (int index = 0; index < countOf(started); ++index)
            starts[started[index]] = squeeze(slice(given, -1, index, 1), -1);
        for (int index = 0; index < countOf(batched); ++index)
            starts[batched[index]] = zeros + positionsAlong(zeros, static_cast<int>(batchOfStarts[index]));
        return starts;
    }

    /// The rows that are picked have the axes of the batch, and then the kept ones in the order of `m_order`.
    void placeAxes(const Call& call, const Dims& sizes)
    {
        const Dims kept = keptAxes(call);
        const int rank = countOf(m_batch) + countOf(kept);
        const Dims places = optionalAxes(call, "slice_axes", rank);
        if (places.size() != kept.size())
            fail("slice_axes must place each of the {} axes that a slice keeps", kept.size());
        m_pickedSizes = m_batch;
        m_pickedAxes = axisRange(0, rank);
        std::erase_if(m_pickedAxes, [&](std::int64_t axis) { return std::ranges::count(places, axis) > 0; });
        for (const std::int64_t axis : m_order) {
            if (const int index = placeIn(kept, axis); index < countOf(kept)) {
                m_pickedAxes.push_back(places[index]);
                m_pickedSizes.push_back(sizes[axis]);
            }
        }
    }

    Expr m_x;
    /// The axes that are cut come first.
    Dims m_order;
    Dims m_arranged;
    Dims m_batch;
    Dims m_pickedSizes;
    /// For each of those, its axis among the slices.
    Dims m_pickedAxes;
};

/// It is an attribute, since an operand that is NaN would look like the origin of the NaN.
Expr fillOf(const Call& call)
{
    const Expr x = call.input(0);
    if (call.hasAttribute("fill"))
        return storableIn(x, asScalar(constant(call.trace(), call.tensor("fill")), "fill"));
    if (isFloat(x.dtype()))
        return scalarLike(x, std::numeric_limits<double>::quiet_NaN());
    const double lowest = traitsOf(x.dtype()).lowest;
    return lowest < 0 ? scalarLike(x, lowest) : bitNot(scalarLike(x, 0));
}

Expr gatherStartedSlices(const Call& call)
{
    const Expr x = call.input(0);
    const std::string_view outside = choice(call, "outside", {"clip", "clip_value", "fill"});
    if (countOf(call.integers("sizes")) != x.rank())
        fail("sizes must have an entry for each axis of {}", typeOf(x));
    const SliceRows at(call, call.integers("sizes"));
    Expr picked = take(at.rows, 0, at.positions);
    if (outside == "fill")
        picked = select(at.isInside, picked, fillOf(call));
    else if (outside == "clip_value")
        picked = select(at.isInside, picked, detach(picked));
    return at.slicesOf(picked);
}

std::string explainFilledSlice(const Call& call, const Incident& incident)
{
    const Expr missing = sum(cast(!SliceRows(call, call.integers("sizes")).isInside, DType::Int64), {0});
    if (incident.isInGradient || call.text("outside") != "fill" || read(missing).item() == 0)
        return {};
    return fmt::format("An index is out of range for {}, and JAX gives NaN there instead of an error.",
                       typeOf(call.input(0)));
}

/// Of several rows that are written to one place, only the last gets a gradient.
Expr withGradientIfLast(Expr values, Expr positions, std::int64_t rowCount)
{
    return withGradientOf(values, values, [=](Expr gradient, Expr) {
        const Expr numbers = iota(positions.trace(), positions.sizes());
        const Expr last =
            scatter(full(positions.trace(), DType::Int64, {rowCount}, 0), 0, positions, numbers, Combine::Max);
        return select(unsqueeze(equal(gather(last, 0, positions), numbers), -1), gradient, 0);
    });
}

Expr scatterStartedSlices(const Call& call)
{
    const Expr x = call.input(0);
    const Expr updates = storableIn(x, call.input(2));
    const Combine combine = combinationOf(call);
    const Dims kept = keptAxes(call);
    const Dims places = optionalAxes(call, "slice_axes", updates.rank());
    Dims sizes(x.rank(), 1);
    for (std::size_t index = 0; index < std::min(kept.size(), places.size()); ++index)
        sizes[kept[index]] = updates.size(places[index]);
    const SliceRows at(call, sizes);
    const std::int64_t rowCount = at.rows.size(0);
    Expr values = at.rowsOf(updates);
    Expr rows = at.rows;
    Expr positions = at.positions;
    const bool isOneSlice = call.input(1).count() == call.input(1).size(-1) && call.input(1).count() > 0;
    if (choice(call, "outside", {"clip", "drop"}) == "drop") {
        // Writing what changes nothing costs only the slices. Otherwise those that are dropped go to a spare row.
        if (combine == Combine::Add) {
            values = select(at.isInside, values, 0);
        } else if (combine == Combine::Replace && isOneSlice) {
            values = select(at.isInside, values, take(rows, 0, positions));
        } else {
            rows = padWith(rows, 0, 0, 1, scalarLike(rows, 0));
            positions = select(squeeze(at.isInside, 1), positions, integer(call.trace(), rowCount));
        }
    }
    if (combine == Combine::Replace && !isOneSlice && isFloat(x.dtype()))
        values = withGradientIfLast(values, positions, rows.size(0));
    const Expr written = put(rows, 0, positions, values, combine);
    return at.whole(written.size(0) == rowCount ? written : slice(written, 0, 0, rowCount));
}

} // namespace

void addStartedSlices(Family family)
{
    const auto describeAxes = [&] {
        for (const char* name : {"slice_axes", "collapsed_axes", "start_axes", "batch_axes", "start_batch_axes"})
            family.optional(name, Dims{0});
    };
    family.fromHereOn().takesComplex();
    family
        .add("dynamic_slice", {"x", "starts..."},
             "A slice of fixed sizes along some axes, moved back in if it would stick out.", dynamicSlice)
        .required("axes", Dims{0})
        .required("sizes", Dims{1})
        .controlledBy({"starts"})
        .kind(OperatorKind::Selection);
    family
        .add("dynamic_update_slice", {"x", "update", "starts..."},
             "x with the slice that dynamic_slice reads replaced.", dynamicUpdateSlice)
        .required("axes", Dims{0})
        .controlledBy({"starts"});
    family
        .add("gather_slices", {"x", "starts"},
             "A slice for each row of starts, as lax.gather. One outside x is filled, clipped, or clipped with no "
             "gradient.",
             gatherStartedSlices)
        .required("sizes", Dims{1})
        .attribute("outside", "clip")
        .optional("fill", Tensor::scalar(0.0F))
        .controlledBy({"starts"})
        .explainedBy(explainFilledSlice)
        .kind(OperatorKind::Selection);
    describeAxes();
    family
        .add("scatter_slices", {"x", "starts", "updates"},
             "x with the slices that gather_slices reads replaced or combined. One outside x is dropped or clipped.",
             scatterStartedSlices)
        .attribute("reduction", "none")
        .attribute("outside", "clip")
        .controlledBy({"starts"});
    describeAxes();
}

} // namespace backstep::ops
