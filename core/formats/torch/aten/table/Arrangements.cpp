#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

// Tensors that are laid out from the elements of others.
namespace backstep::aten {
namespace {

Symbol blockDiagonal(const Arguments& a)
{
    Symbols blocks = a.elements("tensors");
    Symbol width = Symbol::ofInt(0);
    for (Symbol& block : blocks) {
        block = a("atleast_2d", {block});
        width = a("add", {width, a("size", {block, 1})});
    }
    Symbol before = Symbol::ofInt(0);
    for (Symbol& block : blocks) {
        const Symbol end = a("add", {before, a("size", {block, 1})});
        block = a("constant_pad_nd", {block, listOf({before, a("sub", {width, end})})});
        before = end;
    }
    return blocks.empty() ? a("zeros", {Dims{1, 0}}) : a("cat", {Symbol::ofList(blocks)});
}

Symbol kroneckerProduct(const Arguments& a)
{
    const Symbol rank = a("max", {a("dim", {a.self()}), a("dim", {a["other"]})});
    const auto sizesOf = [&](const Symbol& x) {
        const Symbol ones = a("mul", {Dims{1}, a("sub", {rank, a("dim", {x})})});
        return a.cast(a("add", {ones, a("size", {x})}), DType::Int64);
    };
    const auto asList = [&](const Symbol& sizes) { return Symbol::ofNumberList(a("flatten", {sizes}).value); };
    const Symbol outer = sizesOf(a.self());
    const Symbol inner = sizesOf(a["other"]);
    const Symbol ones = a("ones_like", {outer});
    const Symbol left = a("reshape", {a.self(), asList(a("stack", {listOf({outer, ones}), 1}))});
    const Symbol right = a("reshape", {a["other"], asList(a("stack", {listOf({ones, inner}), 1}))});
    return a("reshape", {a("mul", {left, right}), asList(a("mul", {outer, inner}))});
}

Symbol cartesianProduct(const Arguments& a)
{
    Symbols columns = a("meshgrid", {a["tensors"]}).items;
    for (Symbol& column : columns)
        column = a("flatten", {column});
    return columns.size() == 1 ? columns.front() : a("stack", {Symbol::ofList(columns), 1});
}

Symbol combinationsOf(const Arguments& a)
{
    constexpr std::int64_t longest = 64;
    const std::int64_t length = a.integer("r");
    const char* const precedes = a.flag("with_replacement") ? "le" : "lt";
    if (length < 0 || length > longest)
        a.refuseValueOf("r");
    if (length == 0)
        return a("new_zeros", {a.self(), Dims{0}});
    // Each round extends the combinations so far by every later position.
    const Symbol positions = a("arange", {a("numel", {a.self()})});
    Symbol chosen = a("unsqueeze", {positions, 1});
    for (std::int64_t round = 1; round < length; ++round) {
        const Symbol pairs = a("nonzero", {a(precedes, {a("slice", {chosen, 1, -1}), positions})});
        const Symbol earlier = a("index_select", {chosen, 0, a("select", {pairs, 1, 0})});
        chosen = a("cat", {listOf({earlier, a("slice", {pairs, 1, 1})}), 1});
    }
    return a("take", {a.self(), chosen});
}

Symbol rotatedByQuarters(const Arguments& a)
{
    const Dims axes = a.integers("dims");
    if (axes.size() != 2)
        a.refuseValueOf("dims");
    const std::int64_t turns = (a.integer("k") % 4 + 4) % 4;
    if (turns % 2 == 0)
        return turns == 0 ? a("clone", {a.self()}) : a("flip", {a.self(), axes});
    return a("transpose", {a("flip", {a.self(), axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]});
}

Symbol risingPowers(const Arguments& a)
{
    const Symbol count = a.has("N") ? a["N"] : a("size", {a["x"], -1});
    const Symbol factors =
        a("expand", {a("unsqueeze", {a["x"], -1}), a("add", {a("size", {a["x"]}), listOf({count})})});
    return a("cumprod", {a("masked_fill", {factors, a("eq", {a("arange", {count}), 0}), 1}), -1});
}

Symbol summedToSizes(const Arguments& a)
{
    const Symbols sizes = a.elements("size");
    const int rank = countOf(sizes);
    const Symbol kept = a("slice", {a("size", {a.self()}), a("sub", {a("dim", {a.self()}), rank})});
    Symbol x = a("sum", {a("reshape", {a.self(), a("add", {Dims{-1}, kept})}), Dims{0}});
    for (int axis = 0; axis < rank; ++axis) {
        x = a.branch(
            a("eq", {sizes[axis], 1}), [&](const Emitter& emit) { return emit("sum", {x, Dims{axis}, true}); },
            [&](const Emitter&) { return x; });
    }
    return a("reshape", {x, a["size"]});
}

} // namespace

void addArrangements(Table& table)
{
    table.add("block_diag", "tensors:l", blockDiagonal);
    table.add("kron", "self other:t", kroneckerProduct);
    table.add("cartesian_prod", "tensors:l", cartesianProduct);
    table.add("combinations", "self r=2 with_replacement=False", combinationsOf);
    table.add("rot90", "self k=1 dims=[0,1]", rotatedByQuarters);
    table.add("diagflat", "self offset=0",
              [](const Arguments& a) { return a("diag_embed", {a("flatten", {a.self()}), a["offset"]}); });
    table.add("vander", "x:t N:i=None increasing=False", [](const Arguments& a) {
        return a.flag("increasing") ? risingPowers(a) : a("flip", {risingPowers(a), -1});
    });
    table.add("linalg_vander", "x:t N:i=None", risingPowers);
    table.add("sum_to_size", "self size:l", summedToSizes);
}

} // namespace backstep::aten
