#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/table/Reductions.h"

namespace backstep::aten {
namespace {

/// The two outputs of a node that picks elements of the first argument.
Symbol valuesAndPlaces(const Arguments& a, const Node* node)
{
    return tupleOf({Symbol::ofTensor(node->output(0), a.self().dtype, a.self().rank),
                    Symbol::ofTensor(node->output(1), DType::Int64, a.self().rank)});
}

Symbol bestAlong(const Arguments& a, const Symbol& count, bool largest)
{
    return valuesAndPlaces(
        a, a.append("top_k", {a.self(), listOf({count})}, {{"axis", a.integer("dim")}, {"largest", largest}}, 2));
}

Symbol sortedAlong(const Arguments& a)
{
    return bestAlong(a, a("size", {a.self(), a["dim"]}), a.flag("descending"));
}

/// The lower of the two in the middle, or the first NaN if there is one.
Symbol medianAlong(const Arguments& a)
{
    const Symbol& x = a.self();
    const Symbol& dim = a["dim"];
    const Symbol middle = a("floordiv", {a("add", {a("size", {x, dim}), 1}), 2});
    const Symbol isNan = a("isnan", {x});
    const Symbol position =
        a("where", {a("any", {isNan, dim, true}), a("argmax", {a.cast(isNan, DType::Int32), dim, true}),
                    a("kthvalue", {x, middle, dim, true}).items[1]});
    return valuesAndIndices(a, a("gather", {x, dim, position}), position);
}

Symbol medianOfNumbersAlong(const Arguments& a)
{
    const Symbol& x = a.self();
    const Symbol& dim = a["dim"];
    const Symbol numbers = a("sum", {a("eq", {x, x}), dim, true});
    const Symbol count = a("where", {a("eq", {numbers, 0}), a("size", {x, dim}), numbers});
    const Symbol position = a("gather", {a("argsort", {x, dim}), dim, a("floor_divide", {a("sub", {count, 1}), 2})});
    return valuesAndIndices(a, a("gather", {x, dim, position}), position);
}

/// Elements that equal the median share its gradient.
Symbol medianOfAll(const Arguments& a, const char* alongAxis)
{
    const Symbol& x = a.self();
    const Symbol median = a(alongAxis, {a("reshape", {a("detach", {x}), Dims{-1}}), 0}).items[0];
    const Symbol areBothNan = a("logical_and", {a("isnan", {x}), a("isnan", {median})});
    return a("max", {a("masked_select", {x, a("logical_or", {a("eq", {x, median}), areBothNan})})});
}

/// The smallest of the commonest elements, and the last place of it.
Symbol modeAlong(const Arguments& a)
{
    const Symbol& dim = a["dim"];
    const Symbols sorted = a("sort", {a("transpose", {a("detach", {a.self()}), dim, -1})}).items;
    const Symbol places = a("arange", {a("size", {a.self(), dim})});
    const Symbol startsRun = a("ne", {sorted[0], a("roll", {sorted[0], 1, -1})});
    const Symbol runStarts = a("cummax", {a("where", {startsRun, places, 0}), -1}).items[0];
    const Symbol end = a("argmax", {a("sub", {places, runStarts}), -1, true});
    const Symbol position = a("transpose", {a("gather", {sorted[1], -1, end}), dim, -1});
    return valuesAndIndices(a, a("gather", {a.self(), dim, position}), position);
}

Symbol insertionPoints(const Arguments& a, const Symbol& sequence, const Symbol& values)
{
    const bool isRight = a.flag("right") || (a.has("side") && a.text("side") == "right");
    const Symbol sorted = a.has("sorter") ? a("gather", {sequence, -1, a["sorter"]}) : sequence;
    const Symbol points = Symbol::ofTensor(a.promoting("search_sorted", {sorted, values}, {{"right", isRight}}).value,
                                           DType::Int64, values.isTensor() ? values.rank : 0);
    return a.flag("out_int32") ? a.cast(points, DType::Int32) : points;
}

/// Whether PyTorch fills a result that was not asked for depends on the device.
Symbols withoutUnasked(const Arguments& a, Symbols distinct)
{
    if (!a.flag("return_inverse"))
        distinct[1] = {};
    if (!a.has("return_counts") || !a.flag("return_counts"))
        distinct[2] = {};
    return distinct;
}

/// As `distinctElements`, for runs of equal neighbours.
Symbol distinctNeighbours(const Arguments& a)
{
    const bool hasAxis = a.has("dim");
    const Symbol x = hasAxis ? a.self() : a("flatten", {a.self()});
    const Symbol dim = hasAxis ? a["dim"] : Symbol::ofInt(0);
    const Symbol size = a("size", {x, dim});
    const Symbol differs = a("unsqueeze", {a("transpose", {a("ne", {x, a("roll", {x, 1, dim})}), 0, dim}), -1});
    const Symbol startsRun =
        a("logical_or", {a("any", {a("flatten", {differs, 1}), 1}), a("eq", {a("arange", {size}), 0})});
    const Symbol starts = a("select", {a("nonzero", {startsRun}), 1, 0});
    const Symbol runs = a("sub", {a("cumsum", {startsRun, 0}), 1});
    return Symbol::ofTuple(
        withoutUnasked(a, {a("index_select", {x, dim, starts}), hasAxis ? runs : a("reshape_as", {runs, a.self()}),
                           a("diff", {a("constant_pad_nd", {starts, Dims{0, 1}, size})})}));
}

/// The distinct elements or slices in order, then for each of the given ones its place among those, then their counts.
Symbol distinctElements(const Arguments& a, int resultCount)
{
    const Symbol& x = a.self();
    const bool hasAxis = a.has("dim");
    const Node* node = a.append("unique", {x}, hasAxis ? Attributes{{"axis", a.integer("dim")}} : Attributes(), 4);
    const Symbol places = Symbol::ofTensor(node->output(2), DType::Int64, 1);
    Symbols results = withoutUnasked(a, {Symbol::ofTensor(node->output(0), x.dtype, hasAxis ? x.rank : 1),
                                         hasAxis ? places : a("reshape_as", {places, x}),
                                         Symbol::ofTensor(node->output(3), DType::Int64, 1)});
    results.resize(resultCount);
    return Symbol::ofTuple(results);
}

} // namespace

void addSorting(Table& table)
{
    table.add("topk", "self k:i dim=-1 largest=True (sorted=True)",
              [](const Arguments& a) { return bestAlong(a, a["k"], a.flag("largest")); });
    for (const char* signature : {"self dim:i=-1 descending:b=False", "self (stable:b-) dim=-1 descending=False"}) {
        table.add("sort", signature, sortedAlong);
        table.add("argsort", signature, [](const Arguments& a) { return sortedAlong(a).items[1]; });
    }
    table.add("kthvalue", "self k:i dim=-1 keepdim=False", [](const Arguments& a) {
        const Symbols smallest = bestAlong(a, requiredWithin(a, a["k"], 1, none, "k"), false).items;
        return valuesAndIndices(a, a("slice", {smallest[0], a["dim"], -1}), a("slice", {smallest[1], a["dim"], -1}));
    });
    table.add("median", "self dim:i keepdim=False", medianAlong);
    table.add("nanmedian", "self dim:i keepdim=False", medianOfNumbersAlong);
    for (const char* name : {"median", "nanmedian"})
        table.add(name, "self", [name](const Arguments& a) { return medianOfAll(a, name); });
    table.add("mode", "self dim:i=-1 keepdim=False", modeAlong);
    table.add("msort", "self", [](const Arguments& a) { return a("sort", {a.self(), 0}).items[0]; });
    for (const char* op : {"cummax", "cummin"}) {
        table.add(op, "self dim:i", [op](const Arguments& a) {
            return valuesAndPlaces(a, a.append(op, {a.self()}, {{"axis", a.integer("dim")}}, 2));
        });
    }
    table.add("searchsorted", "sorted_sequence:t self:tn out_int32=False right=False side:s=None sorter:t=None",
              [](const Arguments& a) { return insertionPoints(a, a["sorted_sequence"], a["self"]); });
    table.add("bucketize", "self:tn boundaries:t out_int32=False right=False",
              [](const Arguments& a) { return insertionPoints(a, a["boundaries"], a["self"]); });
    const std::string wanted = " (sorted=True) return_inverse=False";
    const auto withCounts = [](const Arguments& a) { return distinctElements(a, 3); };
    table.add("_unique", "self" + wanted, [](const Arguments& a) { return distinctElements(a, 2); });
    table.add("_unique2", "self" + wanted + " return_counts=False", withCounts);
    table.add("unique_dim", "self dim:i" + wanted + " return_counts=False", withCounts);
    table.add("unique_consecutive", "self return_inverse=False return_counts=False dim:i=None", distinctNeighbours);
    table.add("unique_dim_consecutive", "self dim:i return_inverse=False return_counts=False", distinctNeighbours);
}

} // namespace backstep::aten
