#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/table/Reductions.h"

namespace backstep::aten {
namespace {

Symbol bestAlong(const Arguments& a, const Symbol& count, bool largest)
{
    const Node* node =
        a.append("top_k", {a.self(), listOf({count})}, {{"axis", a.integer("dim")}, {"largest", largest}}, 2);
    return tupleOf({Symbol::ofTensor(node->output(0), a.self().dtype, a.self().rank),
                    Symbol::ofTensor(node->output(1), DType::Int64, a.self().rank)});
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

/// Elements that equal the median share its gradient.
Symbol medianOfAll(const Arguments& a)
{
    const Symbol& x = a.self();
    const Symbol median = a("median", {a("reshape", {a("detach", {x}), Dims{-1}}), 0}).items[0];
    const Symbol isChosen = a("logical_or", {a("eq", {x, median}), a("isnan", {x})});
    return a("max", {a("masked_select", {x, isChosen})});
}

/// Counts the elements of the last axis of `sorted` that come before each value, so their order does not matter.
Symbol insertionPoints(const Arguments& a, const Symbol& sorted, const Symbol& values)
{
    const bool isRight = a.flag("right") || (a.has("side") && a.text("side") == "right");
    const Symbol sought = values.isTensor() ? values : a("tensor", {values});
    const Symbol row = sorted.rank == 1 || values.isNumber() ? sorted : a("unsqueeze", {sorted, -2});
    const Symbol isAfter = a(isRight ? "gt" : "ge", {row, a("unsqueeze", {sought, -1})});
    const Symbol counts = a("reshape_as", {a("sum", {a("logical_not", {isAfter}), Dims{-1}}), sought});
    return a.flag("out_int32") ? a.cast(counts, DType::Int32) : counts;
}

/// The distinct elements or slices in order, then for each of the given ones its place among those, then their counts.
Symbol distinctElements(const Arguments& a, int resultCount)
{
    const Symbol& x = a.self();
    const bool hasAxis = a.has("dim");
    const Node* node = a.append("unique", {x}, hasAxis ? Attributes{{"axis", a.integer("dim")}} : Attributes(), 4);
    const Symbol places = Symbol::ofTensor(node->output(2), DType::Int64, 1);
    Symbols results{Symbol::ofTensor(node->output(0), x.dtype, hasAxis ? x.rank : 1),
                    hasAxis ? places : a("reshape_as", {places, x}),
                    Symbol::ofTensor(node->output(3), DType::Int64, 1)};
    // Whether PyTorch fills a result that was not asked for depends on the device.
    if (!a.flag("return_inverse"))
        results[1] = {};
    if (!a.has("return_counts") || !a.flag("return_counts"))
        results[2] = {};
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
    table.add("median", "self", medianOfAll);
    table.add("searchsorted", "sorted_sequence:t self:tn out_int32=False right=False side:s=None (sorter=None)",
              [](const Arguments& a) { return insertionPoints(a, a["sorted_sequence"], a["self"]); });
    table.add("bucketize", "self:tn boundaries:t out_int32=False right=False",
              [](const Arguments& a) { return insertionPoints(a, a["boundaries"], a["self"]); });
    const std::string wanted = " (sorted=True) return_inverse=False";
    const auto withCounts = [](const Arguments& a) { return distinctElements(a, 3); };
    table.add("_unique", "self" + wanted, [](const Arguments& a) { return distinctElements(a, 2); });
    table.add("_unique2", "self" + wanted + " return_counts=False", withCounts);
    table.add("unique_dim", "self dim:i" + wanted + " return_counts=False", withCounts);
}

} // namespace backstep::aten
