#include "core/base/Fault.h"
#include "core/ops/Composites.h"
#include "core/ops/Indices.h"
#include "core/ops/Operands.h"
#include "core/primitives/Routine.h"

#include <cmath>
#include <limits>

// In every order here the first of equals comes first, and NaN is above all numbers.
namespace backstep::ops {
namespace {

Expr sortedPositions(Expr rows, std::int64_t k, bool descends)
{
    return prim::callRoutine({Routine::Kind::Sort, {{rows.size(-1)}}, {{k}}, {descends}}, {rows}, DType::Int64).front();
}

/// The positions of the first `k` elements of each row, in order. Where they are few, as in a beam search, a long row
/// is cut into heats whose winners go on, since a GPU sorts only short rows.
Expr positionsOfBest(Expr rows, std::int64_t k, bool descends)
{
    constexpr std::int64_t heatLength = 1024;
    constexpr std::int64_t mostWinners = 128;
    const std::int64_t heats = rows.size(-1) / heatLength;
    if (heats < 2 || k > mostWinners)
        return sortedPositions(rows, k, descends);
    prim::Trace& trace = rows.trace();
    const Dims batch = DimsRef(rows.sizes()).slice(0, rows.rank() - 1).vec();
    const std::int64_t covered = heats * heatLength;
    const std::int64_t spare = rows.size(-1) - covered;
    const Expr inHeats = reshape(slice(rows, -1, 0, covered), joined(batch, {heats, heatLength}));
    const Expr winners = sortedPositions(inHeats, k, descends) + iota(trace, {heats, 1}) * integer(trace, heatLength);
    const Expr others = broadcast(iota(trace, {spare}) + integer(trace, covered), joined(batch, {spare}));
    const Expr finalists = prim::concat({reshape(winners, joined(batch, {heats * k})), others}, -1);
    return gather(finalists, -1, positionsOfBest(gather(rows, -1, finalists), k, descends));
}

/// Devices hold uint64 as int64, in which the upper half would come first.
Expr inSignedOrder(Expr x)
{
    if (x.dtype() != DType::UInt64)
        return x;
    return bitXor(cast(x, DType::Int64), integer(x.trace(), std::numeric_limits<std::int64_t>::min()));
}

Exprs topK(const Call& call)
{
    const Expr x = call.input(0);
    const int axis = normalizeAxis(call.integer("axis"), x.rank());
    const std::int64_t k = readInteger(call.input(1), "k");
    if (k < 0 || k > x.size(axis))
        failForOperand("k must be between 0 and {}, the size of axis {} of {}, but is {}", x.size(axis), axis,
                       typeOf(x), k);
    const Expr rows = swapAxes(inSignedOrder(detach(x)), axis, -1);
    const Expr indices = swapAxes(positionsOfBest(rows, k, call.flag("largest")), axis, -1);
    return {gather(x, axis, indices), indices};
}

/// The distinct rows of a matrix.
struct DistinctRows {
    Dims firstPlaces;
    Dims counts;
    /// For each row, which of the distinct ones it is.
    Dims kinds;
};

template <typename T>
DistinctRows distinctRows(const std::vector<T>& elements, std::int64_t rowCount, bool isSorted)
{
    const std::int64_t width = rowCount == 0 ? 0 : std::ssize(elements) / rowCount;
    const auto isBelow = [&](std::int64_t a, std::int64_t b) {
        return std::ranges::lexicographical_compare(
            std::span(elements).subspan(a * width, width), std::span(elements).subspan(b * width, width),
            [](T left, T right) { return left < right || (std::isnan(right) && !std::isnan(left)); });
    };
    std::map<std::int64_t, Dims, std::function<bool(std::int64_t, std::int64_t)>> placesByFirst(isBelow);
    for (std::int64_t row = 0; row < rowCount; ++row)
        placesByFirst[row].push_back(row);

    DistinctRows distinct{.kinds = Dims(rowCount)};
    for (const auto& [first, places] : placesByFirst)
        distinct.firstPlaces.push_back(first);
    if (!isSorted)
        std::ranges::sort(distinct.firstPlaces);
    for (const std::int64_t first : distinct.firstPlaces) {
        for (const std::int64_t row : placesByFirst[first])
            distinct.kinds[row] = std::ssize(distinct.counts);
        distinct.counts.push_back(std::ssize(placesByFirst[first]));
    }
    return distinct;
}

/// Every element has a say in the shape, so the host reads them all and works out the positions.
Exprs uniqueSlices(const Call& call)
{
    const bool hasAxis = call.hasAttribute("axis");
    const Expr x = hasAxis ? call.input(0) : reshape(call.input(0), {call.input(0).count()});
    const int axis = hasAxis ? normalizeAxis(call.integer("axis"), x.rank()) : 0;
    const Tensor rows = read(x).permuted(joined({axis}, axisRange(0, axis), axisRange(axis + 1, x.rank())));
    Dims integers = isFloat(x.dtype()) ? Dims() : rows.toInts();
    if (x.dtype() == DType::UInt64) {
        for (std::int64_t& element : integers)
            element ^= std::numeric_limits<std::int64_t>::min();
    }
    const DistinctRows distinct = isFloat(x.dtype()) ? distinctRows(rows.toDoubles(), x.size(axis), call.flag("sorted"))
                                                     : distinctRows(integers, x.size(axis), call.flag("sorted"));
    const auto list = [&](const Dims& values) {
        return constant(call.trace(), Tensor::fromInts(DType::Int64, {std::ssize(values)}, values));
    };
    const Expr firstPlaces = list(distinct.firstPlaces);
    return {take(x, axis, firstPlaces), firstPlaces, list(distinct.kinds), list(distinct.counts)};
}

} // namespace

void addSorting(Family family)
{
    family.add("top_k", {"x", "k"}, "The k largest or smallest elements along an axis, in order.", topK)
        .outputs({"values", "indices"})
        .attribute("axis", -1)
        .attribute("largest", 1)
        .attribute("sorted", 1);
    family
        .add("unique", {"x"}, "The distinct elements, or slices of an axis. The first of equals gets the gradient.",
             uniqueSlices)
        .outputs({"y", "indices?", "inverse_indices?", "counts?"})
        .optional("axis", 0)
        .attribute("sorted", 1);
}

} // namespace backstep::ops
