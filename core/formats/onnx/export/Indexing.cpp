#include "core/base/Error.h"
#include "core/formats/onnx/export/Formula.h"

#include <limits>
#include <numeric>

namespace backstep::onnx {
namespace {

AttributeDefs atAxis(std::int64_t axis)
{
    return {{"axis", Attribute(axis)}};
}

Wire reshapedLike(const Emitter& emit, const Wire& x, const Wire& like)
{
    return emit.move("Reshape", {x, emit.shapeOf(like)}, {{"allowzero", Attribute(std::int64_t{1})}});
}

Dims axesUpTo(int rank)
{
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Wire permuted(const Emitter& emit, const Wire& x, const Dims& order)
{
    return std::ranges::is_sorted(order) ? x : emit.add("Transpose", {x}, {{"perm", Attribute(order)}});
}

Wire swappedAxes(const Formula& f)
{
    const Operation& operation = f.operation();
    Dims order = axesUpTo(operation.rankOf(f.x()));
    if (!order.empty()) {
        std::swap(order[normalizeAxis(operation.setting<std::int64_t>("first"), countOf(order))],
                  order[normalizeAxis(operation.setting<std::int64_t>("second"), countOf(order))]);
    }
    return permuted(operation.emit, f.x(), order);
}

Wire withSliceSet(const Formula& f)
{
    const Operation& operation = f.operation();
    const Emitter& emit = operation.emit;
    const Wires& in = operation.inputs;
    const std::int64_t axis = normalizeAxis(operation.setting<std::int64_t>("axis"), operation.rankOf(f.x()));
    Wire places = in[2];
    if (operation.hasInput(3)) {
        places = f("Slice", {emit.iota(emit.sizeOf(f.x(), axis)), emit.vector(in[2]), emit.vector(in[3]),
                             emit.integers({0}), operation.hasInput(4) ? emit.vector(in[4]) : emit.integers({1})});
    }
    Wire part = emit.move("Gather", {f.x(), places}, atAxis(axis));
    const Wire values = emit.move("Expand", {f.y(), emit.shapeOf(part)});
    if (!operation.hasInput(3))
        part = emit.move("Unsqueeze", {part, emit.integers({axis})});
    if (axis == 0)
        return f("ScatterND",
                 {f.x(), f("Reshape", {places, emit.integers({-1, 1})}), reshapedLike(emit, values, part)});
    Dims column(operation.rankOf(f.x()) - axis, 1);
    column.front() = -1;
    const Wire spread = f("Expand", {f("Reshape", {places, emit.integers(column)}), emit.shapeOf(part)});
    return emit.add("ScatterElements", {f.x(), spread, reshapedLike(emit, values, part)}, atAxis(axis));
}

/// The subscripts of `index` or `index_put`, with each mask turned into an index for each of its axes.
struct Subscripts {
    Wires indices;
    Dims axes;

    Subscripts(const Operation& operation, int firstInput)
    {
        const Emitter& emit = operation.emit;
        const auto places = operation.setting<Dims>("axes");
        if (countOf(places) != countOf(operation.inputs) - firstInput)
            fail("axes must give each index its place, but is {}", formatDims(places));
        for (int position = 0; position < countOf(places); ++position) {
            const Wire& given = operation.inputs[firstInput + position];
            const std::int64_t axis = places[position] + countOf(axes) - position;
            if (given.dtype() != DType::Bool && given.dtype() != DType::UInt8) {
                indices.push_back(emit.cast(given, DType::Int64));
                axes.push_back(axis);
                continue;
            }
            const Wire found = emit.add("NonZero", {given}, {}, {{DType::Int64, 2}}).front();
            for (int row = 0; row < operation.rankOf(given); ++row) {
                indices.push_back(emit.add("Gather", {found, emit.index(row)}, {}, {{DType::Int64, 1}}).front());
                axes.push_back(axis + row);
            }
        }
    }

    /// `x` has the rank of the operation's first input.
    Wire pickFrom(const Operation& operation, const Wire& x) const
    {
        const Emitter& emit = operation.emit;
        if (axes.size() == 1)
            return emit.move("Gather", {x, indices.front()}, atAxis(axes.front()));
        const Wire sizes = emit.shapeOf(emit.add("Max", indices));
        Wires columns;
        int pickedRank = 0;
        for (const Wire& index : indices) {
            columns.push_back(emit.add("Unsqueeze", {emit.add("Expand", {index, sizes}), emit.integers({-1})}));
            pickedRank = std::max(pickedRank, operation.rankOf(index));
        }
        const int rank = operation.rankOf(operation.inputs.front());
        if (axes.empty() || axes.front() < 0 || axes.back() >= rank || !std::ranges::is_sorted(axes))
            fail("the indices do not fit the {} axes of '{}'", rank, x.name);
        Dims order = axesUpTo(rank);
        std::ranges::stable_partition(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
        const Wire picked = emit.move("GatherND", {permuted(emit, x, order), emit.add("Concat", columns, atAxis(-1))});
        // Indices that no slice separates leave their axes where they stood.
        order = axesUpTo(rank - countOf(axes) + pickedRank);
        if (axes.back() - axes.front() + 1 == countOf(axes))
            std::rotate(order.begin(), order.begin() + pickedRank, order.begin() + pickedRank + axes.front());
        return permuted(emit, picked, order);
    }
};

/// Subscripts the positions of the elements, and scatters to those.
Wire withSubscriptsSet(const Formula& f)
{
    const Operation& operation = f.operation();
    const Emitter& emit = operation.emit;
    const auto flat = [&](const Wire& x) { return emit.move("Reshape", {x, emit.integers({-1})}); };
    const Wire count = emit.add("Size", {f.x()}, {}, {{DType::Int64, 0}}).front();
    const Wire places = Subscripts(operation, 2).pickFrom(operation, reshapedLike(emit, emit.iota(count), f.x()));
    const Wire values = emit.move("Expand", {f.y(), emit.shapeOf(places)});
    const Attribute reduction = operation.setting<std::int64_t>("accumulate") != 0 ? "add" : "none";
    return reshapedLike(
        emit, emit.add("ScatterElements", {flat(f.x()), flat(places), flat(values)}, {{"reduction", reduction}}),
        f.x());
}

/// For each of the last axes, reduces under a mask of [bin, position].
Wire pooledIntoBins(const Formula& f)
{
    const Operation& operation = f.operation();
    const Emitter& emit = operation.emit;
    if (!f.y().literal.defined() || (operation.results.size() > 1 && !emit.owner().output(1)->uses().empty()))
        fail("it can be exported only with constant sizes, and without its indices");
    const bool averages = operation.setting<std::string>("mode") == "mean";
    const Dims sizes = f.y().literal.toInts();
    Wire x = f.x();
    for (std::int64_t axis = -countOf(sizes); axis < 0; ++axis) {
        const auto reduced = [&](std::string_view op, const Wire& all, std::int64_t keeps) {
            return emit.move(op, {all, emit.integers({axis})}, {{"keepdims", Attribute(keeps)}});
        };
        if (sizes.end()[axis] == 1) {
            x = reduced(averages ? "ReduceMean" : "ReduceMax", x, 1);
            continue;
        }
        const auto along = [&](const Wire& count, std::int64_t where) {
            Dims shape(-where, 1);
            shape.front() = -1;
            return f("Reshape", {emit.iota(count), emit.integers(shape)});
        };
        const Wire from = emit.sizeOf(x, axis);
        const Wire to = emit.index(sizes.end()[axis]);
        const Wire offset = f("Sub", {f("Mul", {along(from, axis), to}), f("Mul", {along(to, axis - 1), from})});
        const Wire isInside =
            f("And", {emit.test("Less", {f("Neg", {to}), offset}), emit.test("Less", {offset, from})});
        const Wire outside = f.number(averages ? 0 : -std::numeric_limits<double>::infinity());
        x = reduced(averages ? "ReduceSum" : "ReduceMax",
                    f.where(isInside, emit.move("Unsqueeze", {x, emit.integers({axis - 1})}), outside), 0);
        if (averages)
            x = f("Div", {x, reduced("ReduceSum", emit.cast(isInside, x.dtype()), 0)});
    }
    return x;
}

} // namespace

Rewrite indexingRewriteOf(std::string_view op)
{
    static const FormulaTable formulas{
        {"adaptive_pool", pooledIntoBins},
        {"index", [](const Formula& f) { return Subscripts(f.operation(), 1).pickFrom(f.operation(), f.x()); }},
        {"index_put", withSubscriptsSet},
        {"set_slice", withSliceSet},
        {"swap_axes", swappedAxes},
    };
    return rewriteBy(formulas, op);
}

} // namespace backstep::onnx
