#include "core/formats/torch/aten/Table.h"

#include <numeric>

namespace backstep::aten {
namespace {

Symbol reshapedTo(const Emitter& emit, const Symbol& x, const Symbol& sizes)
{
    return emit.make("reshape", {x, sizes}, {x.dtype, lengthOf(sizes)}, {{"allowzero", 1}});
}

Symbol reshapedBack(const Arguments& a, const Symbol& written)
{
    return a("reshape_as", {written, a.self()});
}

/// A view with the same order of elements in memory.
Symbol keepingStrides(const Arguments& a, Symbol view)
{
    view.isStrided = a.self().isStrided;
    return view;
}

Symbol asStrided(Symbol view)
{
    view.isStrided = true;
    return view;
}

/// `reshape` and its like copy what they cannot view.
Symbol viewUnlessStrided(const Arguments& a, const Symbol& result)
{
    a.isView = !a.self().isStrided;
    return result;
}

/// The sizes of `x`, with `middle` in place of the axes from `first` to `last`.
Symbol sizesAround(const Emitter& emit, const Symbol& x, std::int64_t first, const Symbol& middle, std::int64_t last)
{
    const Symbol sizes = emit("size", {x});
    const Symbol front = first == 0 ? middle : emit("add", {emit("slice", {sizes, 0, first}), middle});
    return last == -1 ? front : emit("add", {front, emit("slice", {sizes, last + 1})});
}

Symbol flattenedRange(const Arguments& a)
{
    constexpr std::int64_t mostAxes = 64;
    const std::int64_t first = a.integer("start_dim");
    const std::int64_t last = a.integer("end_dim");
    if (first < 0 || first > mostAxes || last != -1) {
        // In an empty tensor, -1 could stand for any size.
        const Symbol merged = a("slice", {a("size", {a.self()}), first, last == -1 ? none : Operand(last + 1)});
        const Symbol size = Symbol::ofNumberList(a.make("reduce_prod", {merged}).value, DType::Int64, 1);
        return viewUnlessStrided(a, reshapedTo(a, a.self(), sizesAround(a, a.self(), first, size, last)));
    }
    Dims sizes(first, 0);
    sizes.push_back(-1);
    return viewUnlessStrided(a, a.make("reshape", {a.self(), sizes}, {a.self().dtype, countOf(sizes)}));
}

Symbol squeezedAxes(const Arguments& a)
{
    const Facts facts{a.self().dtype};
    return keepingStrides(a, a.has("dim") ? a.make("squeeze", {a.self(), a.intList("dim")}, facts, {{"where_one", 1}})
                                          : a.make("squeeze", {a.self()}, facts));
}

Symbol permutedAxes(const Emitter& emit, const Symbol& x, Dims order)
{
    const int rank = countOf(order);
    for (std::int64_t& axis : order)
        axis += axis < 0 ? rank : 0;
    return asStrided(emit.make("transpose", {x}, {x.dtype, rank}, {{"perm", order}}));
}

Symbol swappedAxes(const Emitter& emit, const Symbol& x, std::int64_t first, std::int64_t second)
{
    const int rank = x.rank.value_or(0);
    if (first == second)
        return x;
    if (std::min(first, second) < -rank || std::max(first, second) >= rank)
        return asStrided(emit.same("swap_axes", {x}, {{"first", first}, {"second", second}}));
    Dims order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[normalizeAxis(first, rank)], order[normalizeAxis(second, rank)]);
    return permutedAxes(emit, x, order);
}

Symbol movedAxes(const Arguments& a)
{
    const Dims sources = a.integers("source");
    const Dims targets = a.integers("destination");
    if (sources.size() != targets.size())
        a.refuseValueOf("destination");
    if (!a.self().rank && sources.size() == 1) {
        // An axis of size 1 at the target trades places with the source, whatever the rank is.
        const std::int64_t from = sources[0];
        const std::int64_t to = targets[0];
        const bool movesLeft = (from < 0) == (to < 0) ? to <= from : from < 0;
        const std::int64_t gap = to + (to < 0 && movesLeft ? -1 : 0) + (to >= 0 && !movesLeft ? 1 : 0);
        const std::int64_t old = from + (from >= 0 && movesLeft ? 1 : 0) + (from < 0 && !movesLeft ? -1 : 0);
        const Symbol swapped = swappedAxes(a, a("unsqueeze", {a.self(), gap}), gap, old);
        return asStrided(a.same("squeeze", {swapped, Dims{old}}));
    }
    if (!a.self().rank)
        refuse("moving several axes of a tensor of unknown rank is not supported");
    const int rank = *a.self().rank;
    Dims order(rank, -1);
    for (std::size_t index = 0; index < sources.size(); ++index)
        order[normalizeAxis(targets[index], rank)] = normalizeAxis(sources[index], rank);
    for (int axis = 0; axis < rank; ++axis) {
        if (std::ranges::count(order, axis) == 0)
            *std::ranges::find(order, -1) = axis;
    }
    return permutedAxes(a, a.self(), order);
}

void addReshapes(Table& table)
{
    const auto add = [&](const char* names, const char* signature, Symbol (*lowering)(const Arguments&)) {
        table.addView(names, signature, lowering, reshapedBack);
    };
    add("view _unsafe_view", "self size:l",
        [](const Arguments& a) { return keepingStrides(a, reshapedTo(a, a.self(), a.intList("size"))); });
    add("reshape", "self shape:l",
        [](const Arguments& a) { return viewUnlessStrided(a, reshapedTo(a, a.self(), a.intList("shape"))); });
    add("_reshape_alias", "self size:l (stride)", [](const Arguments& a) { return a("view", {a.self(), a["size"]}); });
    add("view_as", "self other:t", [](const Arguments& a) { return a("view", {a.self(), a("size", {a["other"]})}); });
    add("reshape_as", "self other:t",
        [](const Arguments& a) { return viewUnlessStrided(a, a("reshape", {a.self(), a("size", {a["other"]})})); });
    add("flatten", "self start_dim=0 end_dim=-1", flattenedRange);
    add("ravel", "self", [](const Arguments& a) { return viewUnlessStrided(a, a("flatten", {a.self()})); });
    add("unflatten", "self dim sizes:l", [](const Arguments& a) {
        return a("view", {a.self(), sizesAround(a, a.self(), a.integer("dim"), a.intList("sizes"), a.integer("dim"))});
    });
    add("squeeze", "self dim:li=None", squeezedAxes);
    add("unsqueeze", "self dim:i", [](const Arguments& a) {
        return keepingStrides(
            a, a.make("unsqueeze", {a.self(), a.intList("dim")}, {a.self().dtype, rankPlus(a.self(), 1)}));
    });
    add("atleast_1d", "self",
        [](const Arguments& a) { return a.make("expand", {a.self(), Dims{1}}, {a.self().dtype}); });
    add("atleast_2d", "self",
        [](const Arguments& a) { return a.make("expand", {a.self(), Dims{1, 1}}, {a.self().dtype}); });
    add("atleast_3d", "self", [](const Arguments& a) {
        return a.branch(
            a("lt", {a("dim", {a.self()}), 3}),
            [&](const Emitter& emit) { return emit("unsqueeze", {emit("atleast_2d", {a.self()}), -1}); },
            [&](const Emitter&) { return a.self(); });
    });
}

void addTransposes(Table& table)
{
    for (const char* signature : {"self dim0 dim1", "self axis0 axis1"}) {
        const bool saysDim = std::string_view(signature).ends_with("dim1");
        table.addView(
            saysDim ? "transpose swapdims" : "swapaxes", signature,
            [saysDim](const Arguments& a) {
                return swappedAxes(a, a.self(), a.integer(saysDim ? "dim0" : "axis0"),
                                   a.integer(saysDim ? "dim1" : "axis1"));
            },
            [](const Arguments& a, const Symbol& written) { return a("transpose", {written, a.at(1), a.at(2)}); });
    }
    table.addView(
        "t numpy_T", "self", [](const Arguments& a) { return asStrided(a.same("transpose", {a.self()})); },
        [](const Arguments& a, const Symbol& written) { return a("t", {written}); });
    table.addView("mT", "self", [](const Arguments& a) { return swappedAxes(a, a.self(), -2, -1); });
    table.addView(
        "mH matrix_H adjoint", "self", [](const Arguments& a) { return a("mT", {a("conj", {a.self()})}); },
        [](const Arguments& a, const Symbol& written) { return a("mH", {written}); });
    table.addView("permute", "self dims",
                  [](const Arguments& a) { return permutedAxes(a, a.self(), a.integers("dims")); });
    table.addView("movedim moveaxis", "self source destination", movedAxes);
}

/// With leading ones, until it has `rank` elements.
Symbol onesBefore(const Emitter& emit, const Symbol& list, const Symbol& rank)
{
    return emit("add", {emit("mul", {Dims{1}, emit("sub", {rank, emit("len", {list})})}), list});
}

/// The operator keeps a size where it is given 1, and PyTorch only where it is given -1.
Symbol expandedTo(const Arguments& a)
{
    Symbol sizes = a.intList("size");
    Dims kept;
    bool mayAskForOne = !sizes.hasItems();
    for (int axis = 0; axis < countOf(sizes.items); ++axis) {
        const std::optional<std::int64_t> size = knownInteger(sizes.items[axis]);
        mayAskForOne = mayAskForOne || size.value_or(1) == 1;
        if (size == -1) {
            sizes.items[axis] = Symbol::ofInt(1);
            kept.push_back(axis);
        }
    }
    if (!sizes.hasItems() && sizes.value->node()->op() != "shape") {
        const Symbol asked = a.cast(sizes, DType::Int64);
        const Symbol own = a.cast(onesBefore(a, a("size", {a.self()}), a("len", {sizes})), DType::Int64);
        sizes = Symbol::ofNumberList(a("where", {a("eq", {asked, -1}), own, asked}).value, DType::Int64, sizes.length);
    }
    return asStrided(a.make("expand", {a.self(), sizes}, {a.self().dtype, lengthOf(sizes)},
                            mayAskForOne ? Attributes{{"kept", kept}} : Attributes()));
}

Symbol tiledBy(const Emitter& emit, const Symbol& x, const Symbol& repeats)
{
    const std::optional<std::int64_t> rank = lengthOf(repeats);
    const Symbol widened =
        x.rank && x.rank == rank ? x : emit.make("expand", {x, emit("mul", {Dims{1}, emit("len", {repeats})})});
    return emit.make("tile", {widened, repeats}, {x.dtype, rank});
}

Symbol broadcastTogether(const Arguments& a)
{
    Symbols tensors = a.elements("tensors");
    Symbol widest = tensors.at(0);
    for (const Symbol& x : ArrayRef<Symbol>(tensors).slice(1)) {
        widest = a.make("expand", {widest, a("size", {x})},
                        {widest.dtype, widest.rank && x.rank ? std::max(widest.rank, x.rank) : std::nullopt});
    }
    for (Symbol& x : tensors)
        x = &x == &tensors.front() ? widest : a("expand_as", {x, widest});
    return Symbol::ofList(tensors);
}

Symbol coordinateGrids(const Arguments& a)
{
    Symbols axes = a.elements("tensors");
    const bool swapsFirstTwo = a.has("indexing") && a.text("indexing") == "xy" && axes.size() > 1;
    for (int index = 0; index < countOf(axes); ++index) {
        Dims sizes(axes.size(), 1);
        sizes[swapsFirstTwo && index < 2 ? 1 - index : index] = -1;
        axes[index] = a("reshape", {axes[index], sizes});
    }
    return a("broadcast_tensors", {Symbol::ofList(axes)});
}

} // namespace

void addShapes(Table& table)
{
    addReshapes(table);
    addTransposes(table);
    table.addView("expand broadcast_to", "self size:l (implicit=False)", expandedTo);
    table.addView("expand_as", "self other:t",
                  [](const Arguments& a) { return a("expand", {a.self(), a("size", {a["other"]})}); });
    table.add("repeat", "self repeats:l",
              [](const Arguments& a) { return tiledBy(a, a.self(), a.intList("repeats")); });
    table.add("tile", "self dims:l", [](const Arguments& a) {
        return tiledBy(a, a.self(), onesBefore(a, a.intList("dims"), a("dim", {a.self()})));
    });
    table.add("broadcast_tensors", "tensors:l", broadcastTogether);
    table.add("meshgrid", "tensors:l indexing:s=None", coordinateGrids);
}

} // namespace backstep::aten
