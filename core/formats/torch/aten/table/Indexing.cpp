#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

/// A node whose inputs are `leading` and then the tensors among the call's `indices`.
Symbol subscripted(const Arguments& a, const char* op, std::vector<Operand> leading, Facts facts, Attributes attributes)
{
    const Symbols indices = a.elements("indices");
    Dims axes;
    for (int place = 0; place < countOf(indices); ++place) {
        if (!indices[place].isNone()) {
            leading.emplace_back(indices[place]);
            axes.push_back(place);
        }
    }
    if (axes.empty())
        a.refuseValueOf("indices");
    attributes.emplace("axes", axes);
    return a.make(op, leading, facts, std::move(attributes));
}

Symbol writtenAtIndices(const Arguments& a)
{
    return subscripted(a, "index_put", {a.self(), a["values"]}, factsOf(a.self()),
                       a.flag("accumulate") ? Attributes{{"accumulate", 1}} : Attributes());
}

Symbol asIndexVector(const Emitter& emit, const Symbol& index)
{
    return index.rank == 1 ? index : emit("reshape", {index, Dims{-1}});
}

/// For `index_add` and its like: the slices at `index` along `dim` are written or increased.
Symbol writtenAlong(const Arguments& a, const Symbol& values, bool accumulates)
{
    const Symbol& dim = a["dim"];
    const Symbol source = values.rank == 0 ? values : a("transpose", {values, 0, dim});
    const Symbol result = a(
        "index_put", {a("transpose", {a.self(), 0, dim}), listOf({asIndexVector(a, a["index"])}), source, accumulates});
    if (a.has("source"))
        checked(result);
    const Symbol restored = a("transpose", {result, 0, dim});
    return Symbol::ofTensor(restored.value, a.self().dtype, a.self().rank);
}

/// A tensor is written through a mask, so that it gets the gradient of a repeated index only once.
Symbol filledAlong(const Arguments& a)
{
    if (a["value"].isNumber())
        return writtenAlong(a, Symbol::ofTensor(a.castLike(a["value"], a.self()).value, a.self().dtype, 0), false);
    const Symbol nowhere = a("zeros_like", {a.self(), scalarTypeCode(DType::Bool)});
    return a("masked_fill", {a.self(), a("index_fill", {nowhere, a["dim"], a["index"], true}), a["value"]});
}

/// One for each index. A tensor may be larger than the index, and then its first corner counts.
Symbol updatesFrom(const Arguments& a, const Symbol& source)
{
    const Symbol sizes = a("size", {a["index"]});
    return source.isNumber() ? a("expand", {a.castLike(source, a.self()), sizes})
                             : a.same("slice", {source, a("mul", {Dims{0}, a("dim", {a["index"]})}), sizes});
}

Symbol scatteredInto(const Arguments& a, const Symbol& base, const Symbol& source, const char* reduction)
{
    return checked(a.same("scatter_elements", {base, a["index"], updatesFrom(a, source)},
                          {{"axis", a.integer("dim")}, {"reduction", reduction}}));
}

Symbol scatteredAsAsked(const Arguments& a)
{
    if (!a.has("reduce"))
        return scatteredInto(a, a.self(), a.at(3), "none");
    if (a.text("reduce") != "add" && a.text("reduce") != "multiply")
        a.refuseValueOf("reduce");
    return scatteredInto(a, a.self(), a.at(3), a.text("reduce") == "add" ? "add" : "mul");
}

/// The elements that equal an extreme share its gradient. PyTorch counts that of `self` among them even where it is
/// not included, and then gives it nothing.
Symbol scatteredExtremes(const Arguments& a, const char* reduction, const Symbol& selfWhereIncluded)
{
    const Symbol source = updatesFrom(a, a["src"]);
    const Symbol base = a.flag("include_self") ? a.self() : scatteredInto(a, a.self(), source, "none");
    Symbol extremes = scatteredInto(a, base, source, reduction);
    if (extremes.dtype && !isFloat(*extremes.dtype))
        return extremes;
    const Symbol selfTies = a("eq", {a.self(), extremes});
    const Symbol sourceTies = a("eq", {source, a("gather", {extremes, a["dim"], a["index"]})});
    const Symbol counts = scatteredInto(a, a.castLike(selfTies, extremes), a.castLike(sourceTies, extremes), "add");
    const Symbol total =
        scatteredInto(a, a("where", {selfTies, selfWhereIncluded, 0}), a("where", {sourceTies, source, 0}), "add");
    return a.same("straight_through", {extremes, a("div", {total, counts})});
}

Symbol scatteredWithReduction(const Arguments& a)
{
    const std::string& reduction = a.text("reduce");
    const bool includesSelf = a.flag("include_self");
    const Symbol base =
        includesSelf ? a.self() : scatteredInto(a, a.self(), Symbol::ofInt(reduction == "prod" ? 1 : 0), "none");
    if (reduction == "amax" || reduction == "amin")
        return scatteredExtremes(a, reduction == "amax" ? "max" : "min", base);
    if (reduction != "sum" && reduction != "mean" && reduction != "prod")
        a.refuseValueOf("reduce");
    Symbol total = scatteredInto(a, base, a["src"], reduction == "prod" ? "mul" : "add");
    if (reduction != "mean")
        return total;
    const Symbol counts =
        scatteredInto(a, a(includesSelf ? "ones_like" : "zeros_like", {base}), Symbol::ofInt(1), "add");
    const Symbol divisor = a("clamp_min", {counts, 1});
    return a.branch(
        a("is_floating_point", {total}), [&](const Emitter& emit) { return emit.same("div", {total, divisor}); },
        [&](const Emitter& emit) { return emit("floor_divide", {total, divisor}); });
}

Symbol reducedIntoSlices(const Arguments& a)
{
    const auto swapped = [&](const Symbol& x) { return a("transpose", {x, a["dim"], -1}); };
    const Symbol source = swapped(a["source"]);
    return swapped(a("scatter_reduce", {swapped(a.self()), -1, a("expand_as", {a["index"], source}), source,
                                        a["reduce"], a["include_self"]}));
}

/// The indices of `_unsafe_masked_index`, which may be out of range where the mask is false.
Symbol indicesWithinRange(const Arguments& a)
{
    Symbols indices = a.elements("indices");
    for (int axis = 0; axis < countOf(indices); ++axis) {
        const Symbol size = a("size", {a.self(), axis});
        if (!indices[axis].isNone())
            indices[axis] = a("clamp", {indices[axis], a("neg", {size}), a("sub", {size, 1})});
    }
    return Symbol::ofList(indices);
}

Symbol embeddedRows(const Arguments& a)
{
    const Symbol& indices = a["indices"];
    Symbol rows = checked(a.make("gather", {a["weight"], indices}, {a["weight"].dtype, rankPlus(indices, 1)}));
    if (a.flag("scale_grad_by_freq")) {
        const Symbol counts = a("take", {a("bincount", {a("reshape", {indices, Dims{-1}})}), indices});
        rows = a.same("straight_through", {rows, a("div", {rows, a("unsqueeze", {counts, -1})})});
    }
    if (a.integer("padding_idx") < 0)
        return rows;
    const Symbol isPadding = a("unsqueeze", {a("eq", {indices, a["padding_idx"]}), -1});
    return a("where", {isPadding, a("detach", {rows}), rows});
}

/// 0 repeats[0] times, 1 repeats[1] times, and so on.
Symbol repeatedPositions(const Arguments& a)
{
    const Symbol ends = a("cumsum", {requiredWithin(a, a.self(), 0, none, "the number of repeats"), 0});
    const Symbol total = a("Int", {a("sum", {a.self()})});
    const Symbol marks = a("index_put", {a("new_zeros", {ends, listOf({a("add", {total, 1})})}), listOf({ends}),
                                         a.cast(1, DType::Int64), true});
    return a("cumsum", {a("slice", {marks, 0, 0, total}), 0});
}

Symbol repeatedElements(const Arguments& a)
{
    const Symbol x = a.has("dim") ? a.self() : a("flatten", {a.self()});
    const Symbol dim = a.has("dim") ? a["dim"] : Symbol::ofInt(0);
    const Symbol size = a("size", {x, dim});
    const Symbol& repeats = a["repeats"];
    if (!repeats.isTensor())
        requiredWithin(a, repeats, 0, none, "the number of repeats");
    const Symbol positions = repeats.isTensor()
                                 ? a("repeat_interleave", {a("expand", {repeats, listOf({size})})})
                                 : a("floor_divide", {a("arange", {a("mul", {size, repeats})}), repeats});
    return a("index_select", {x, dim, positions});
}

Symbol takenAlong(const Arguments& a)
{
    if (!a.has("dim"))
        return a("gather", {a("flatten", {a.self()}), 0, a("flatten", {a["indices"]})});
    // The two broadcast on every other axis.
    const auto stretched = [&](const Symbol& x, const Symbol& other) {
        return a.same("expand", {x, a.same("set_slice", {a("size", {other}), 1, a["dim"]})});
    };
    // Unlike `gather`, this counts a negative index from the end.
    return a.same("gather_elements", {stretched(a.self(), a["indices"]), stretched(a["indices"], a.self())},
                  {{"axis", a.integer("dim")}});
}

void addMasks(Table& table)
{
    table.add("nonzero argwhere", "self", [](const Arguments& a) {
        return a.same("transpose", {a.make("non_zero", {a.self()}, {DType::Int64, 2})});
    });
    table.add("nonzero_static", "self size:i fill_value:i=-1", [](const Arguments& a) {
        const Symbol padded =
            a("constant_pad_nd", {a("nonzero", {a.self()}), listOf({0, 0, 0, a["size"]}), a["fill_value"]});
        return a("slice", {padded, 0, 0, a["size"]});
    });
    table.add("_unsafe_masked_index", "self mask:t indices:l fill:n", [](const Arguments& a) {
        return a("masked_fill",
                 {a("index", {a.self(), indicesWithinRange(a)}), a("logical_not", {a["mask"]}), a["fill"]});
    });
    table.add("_unsafe_masked_index_put_accumulate", "self mask:t indices:l values:t", [](const Arguments& a) {
        const Symbol values = a("masked_fill", {a["values"], a("logical_not", {a["mask"]}), 0});
        return a("index_put", {a.self(), indicesWithinRange(a), values, true});
    });
    table.add("masked_select", "self mask:t", [](const Arguments& a) {
        const Symbols pair = a("broadcast_tensors", {listOf({a.self(), a["mask"]})}).items;
        return Symbol::ofTensor(a("index", {a("flatten", {pair[0]}), listOf({a("flatten", {pair[1]})})}).value,
                                a.self().dtype, 1);
    });
    table.add("masked_scatter", "self mask:t source:t", [](const Arguments& a) {
        const Symbols pair = a("broadcast_tensors", {listOf({a.self(), a["mask"]})}).items;
        const Symbol& mask = pair[1];
        const Symbol count =
            requiredWithin(a, a("Int", {a("sum", {mask})}), none, a("numel", {a["source"]}), "the count of the mask");
        const Symbol values = a("slice", {a("flatten", {a["source"]}), 0, 0, count});
        return a("index_put", {pair[0], listOf({mask}), values});
    });
}

} // namespace

void addIndexing(Table& table)
{
    table.add("index _unsafe_index", "self indices:l",
              [](const Arguments& a) { return subscripted(a, "index", {a.self()}, {a.self().dtype}, {}); });
    table.add("index_put _index_put_impl _unsafe_index_put", "self indices:l values:t accumulate=False (unsafe=False)",
              writtenAtIndices);
    table.add("index_select", "self dim index:t", [](const Arguments& a) {
        return checked(a.same("gather", {a.self(), asIndexVector(a, a["index"])}, {{"axis", a.integer("dim")}}));
    });
    table.add("index_add", "self dim index:t source:t alpha:n=1", [](const Arguments& a) {
        requiredWithin(a, a["index"], 0, none, "the index");
        return writtenAlong(
            a, a["alpha"].isConstant() && a.real("alpha") == 1 ? a["source"] : a("mul", {a["source"], a["alpha"]}),
            true);
    });
    table.add("index_copy", "self dim index:t source:t", [](const Arguments& a) {
        requiredWithin(a, a["index"], 0, none, "the index");
        return writtenAlong(a, a["source"], false);
    });
    table.add("index_reduce", "self dim index:t source:t reduce:s include_self=True", reducedIntoSlices);
    table.add("put", "self index:t source:t accumulate=False", [](const Arguments& a) {
        const Symbol written = a("index_put", {a("flatten", {a.self()}), listOf({a("flatten", {a["index"]})}),
                                               a("flatten", {a["source"]}), a["accumulate"]});
        return a("reshape_as", {written, a.self()});
    });
    table.add("embedding_renorm", "self indices:t max_norm:n norm_type:n", [](const Arguments& a) {
        const Symbol indices = a("flatten", {a["indices"]});
        const Symbol rows = a("renorm", {a("index", {a.self(), listOf({indices})}), a["norm_type"], 0, a["max_norm"]});
        return a("index_put", {a.self(), listOf({indices}), rows});
    });
    table.add("index_fill", "self dim index:t value:tn", filledAlong);
    table.add("gather", "self dim index:t (sparse_grad=False)", [](const Arguments& a) {
        return checked(a.same("gather_elements", {a.self(), a["index"]}, {{"axis", a.integer("dim")}}));
    });
    table.add("take", "self index:t", [](const Arguments& a) {
        return a.make("gather", {a("flatten", {a.self()}), a["index"]}, {a.self().dtype, a["index"].rank});
    });
    table.add("take_along_dim", "self indices:t dim:i=None", takenAlong);
    table.add("scatter", "self dim index:t src:t reduce:s=None", scatteredAsAsked);
    table.add("scatter", "self dim index:t value:n reduce:s=None", scatteredAsAsked);
    table.add("scatter_add", "self dim index:t src:t",
              [](const Arguments& a) { return scatteredInto(a, a.self(), a["src"], "add"); });
    table.add("scatter_reduce", "self dim index:t src:t reduce:s include_self=True", scatteredWithReduction);
    table.add("embedding", "weight:t indices:t padding_idx=-1 scale_grad_by_freq=False (sparse=False)", embeddedRows);
    table.add("repeat_interleave", "self repeats:ti dim:i=None (output_size=None)", repeatedElements);
    table.add("repeat_interleave", "repeats:t (output_size=None)", repeatedPositions);
    table.add("bincount", "self weights:t=None minlength:i=0", [](const Arguments& a) {
        requiredWithin(a, a.self(), 0, none, "the number to count");
        const Symbol largest = a("max", {a("constant_pad_nd", {a.cast(a.self(), DType::Int64), Dims{0, 1}, -1})});
        const Symbol count = a("max", {a("add", {a("Int", {largest}), 1}), a["minlength"]});
        const Symbol weights = a.has("weights") ? a["weights"] : a.cast(1, DType::Int64);
        return a("index_put", {a("new_zeros", {weights, listOf({count})}), listOf({a.self()}), weights, true});
    });
    addMasks(table);
}

} // namespace backstep::aten
