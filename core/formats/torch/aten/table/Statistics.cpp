#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

namespace backstep::aten {
namespace {

/// The elements that each quantile is of, in order along the last axis.
Symbol sortedForQuantiles(const Arguments& a)
{
    const Symbol& x = a.self();
    const bool keeps = a.flag("keepdim");
    Symbol rows;
    if (a.has("dim")) {
        const std::int64_t axis = a.integer("dim");
        rows = keeps ? a("transpose", {a("unsqueeze", {x, -1}), axis < 0 ? axis - 1 : axis, -1})
                     : a("movedim", {x, axis, -1});
    } else {
        rows = a("reshape", {x, a("add", {a("mul", {Dims{1}, keeps ? a("dim", {x}) : Symbol::ofInt(0)}), Dims{-1}})});
    }
    return a("sort", {rows}).items[0];
}

Symbol quantilesOf(const Arguments& a, bool skipsNan)
{
    const Symbol sorted = sortedForQuantiles(a);
    const Symbol q = a.castLike(requiredWithin(a, a["q"], 0, 1, "the quantile"), sorted);
    const Symbol isNumber = a("eq", {sorted, sorted});
    const Symbol last = skipsNan ? a("clamp_min", {a("sub", {a("sum", {isNumber, Dims{-1}, true}), 1}), 0})
                                 : a("sub", {a("size", {sorted, -1}), 1});
    Symbol ranks = a("mul", {a("reshape", {q, Dims{-1}}), last});
    // A NaN is last in order, and so is every quantile of its row.
    if (!skipsNan)
        ranks = a("where", {a("all", {isNumber, -1, true}), ranks, last});
    const auto at = [&](const char* rounding) {
        return a("gather", {sorted, -1, a.cast(a(rounding, {ranks}), DType::Int64)});
    };
    static const std::map<std::string_view, const char*> roundings{
        {"lower", "floor"}, {"higher", "ceil"}, {"nearest", "round"}};
    const std::string& method = a.text("interpolation");
    Symbol values;
    if (roundings.contains(method))
        values = at(roundings.at(method));
    else if (method == "linear" || method == "midpoint")
        values = a("lerp", {at("floor"), at("ceil"), method == "linear" ? a("frac", {ranks}) : Symbol::ofFloat(0.5)});
    else
        a.refuseValueOf("interpolation");
    const Symbol sizes = a("add", {a("size", {q}), a("slice", {a("size", {sorted}), 0, -1})});
    return a("reshape", {a("movedim", {values, -1, 0}), sizes});
}

/// The bounds as given or, if they are equal, those of `x`. If those are equal too they move apart by `margin`.
Symbols histogramBounds(const Emitter& emit, const Symbol& x, const Symbol& low, const Symbol& high, double margin)
{
    const Symbol isOpen = emit("eq", {low, high});
    const auto bound = [&](const char* extreme, const Symbol& given) {
        return emit.branch(
            isOpen, [&](const Emitter& inside) { return inside.make(extreme, {x}, {x.dtype, 0}, {{"keepdims", 0}}); },
            [&](const Emitter& inside) { return inside.castLike(given, x); });
    };
    const Symbol least = bound("reduce_min", low);
    const Symbol most = bound("reduce_max", high);
    const Symbol spread = emit("mul", {emit.castLike(emit("eq", {least, most}), x), margin});
    const Symbol isInfinite = emit("logical_not", {emit("isfinite", {emit("sub", {most, least})})});
    raiseWhere(emit, emit("logical_and", {isInfinite, emit.cast(emit("numel", {x}), DType::Bool)}),
               emit("format", {"the range of the histogram, from {} to {}, is not finite", least, most}));
    return {emit("sub", {least, spread}), emit("add", {most, spread})};
}

/// The sums of `weights` by bin. The last bin includes its upper edge.
Symbol binnedWeights(const Emitter& emit, const Symbol& x, const Symbols& bounds, const Symbol& bins,
                     const Symbol& count, const Symbol& weights)
{
    const Symbol isInside = emit("logical_and", {emit("ge", {x, bounds[0]}), emit("le", {x, bounds[1]})});
    const Symbol slots = emit("where", {isInside, emit("clamp_max", {bins, emit("sub", {count, 1})}), count});
    const Symbol withSpare = emit("new_zeros", {weights, listOf({emit("add", {count, 1})})});
    return emit("slice", {emit("index_put", {withSpare, listOf({slots}), weights, true}), 0, 0, count});
}

Symbol countsInEqualBins(const Arguments& a)
{
    const Symbol x = a("mul", {a("flatten", {a("detach", {a.self()})}), 1.0});
    const Symbol count = requiredWithin(a, a["bins"], 1, none, "the number of bins");
    const Symbols bounds = histogramBounds(a, x, requiredWithin(a, a["min"], none, a["max"], "min"), a["max"], 1);
    const Symbol places = a("div", {a("mul", {a("sub", {x, bounds[0]}), count}), a("sub", {bounds[1], bounds[0]})});
    return a.castLike(binnedWeights(a, x, bounds, a.cast(places, DType::Int64), count, a.cast(1, DType::Int64)),
                      a.self());
}

Symbol histogramEdges(const Arguments& a, const Symbol& x)
{
    if (a["bins"].isTensor())
        return a("detach", {a["bins"]});
    const Symbols range = a.has("range") ? unpack(a.builder(), a["range"], 2) : Symbols(2, Symbol::ofInt(0));
    const Symbols bounds = histogramBounds(a, x, range[0], range[1], 0.5);
    return a("linspace", {bounds[0], bounds[1], a("add", {a["bins"], 1}), a("dtype", {x})});
}

Symbol histogramOf(const Arguments& a)
{
    const Symbol x = a("flatten", {a("detach", {a.self()})});
    const Symbol edges = histogramEdges(a, x);
    const Symbol weights = a.has("weight") ? a("flatten", {a("detach", {a["weight"]})}) : a.castLike(1, x);
    Symbol sums = binnedWeights(a, x, {a("select", {edges, 0, 0}), a("select", {edges, 0, -1})},
                                a("sub", {a("searchsorted", {edges, x, false, true}), 1}),
                                a("sub", {a("numel", {edges}), 1}), weights);
    if (a.flag("density"))
        sums = a("div", {a("div", {sums, a("sum", {sums})}), a("diff", {edges})});
    return tupleOf({sums, edges});
}

Symbol covarianceOf(const Arguments& a)
{
    const Symbol x = a("atleast_2d", {a.self()});
    Symbol weights = a("new_ones", {x, listOf({a("size", {x, 1})})});
    for (const char* name : {"fweights", "aweights"})
        weights = a.has(name) ? a("mul", {weights, requiredWithin(a, a[name], 0, none, "the weight")}) : weights;
    const Symbol total = a("sum", {weights});
    const Symbol centred = a("sub", {x, a("div", {a("sum", {a("mul", {x, weights}), Dims{1}, true}), total})});
    Symbol lost = a["correction"];
    if (a.has("aweights"))
        lost = a("mul", {a("div", {a("sum", {a("mul", {weights, a["aweights"]})}), total}), lost});
    const Symbol products = a("mm", {centred, a("t", {a("mul", {centred, weights})})});
    return a("squeeze", {a("div", {products, a("clamp_min", {a("sub", {total, lost}), 0})})});
}

Symbol correlationOf(const Arguments& a)
{
    const Symbol covariance = a("atleast_2d", {a("cov", {a.self()})});
    const Symbol deviations = a("sqrt", {a("diagonal", {covariance})});
    const Symbol scaled = a("div", {a("div", {covariance, a("unsqueeze", {deviations, 1})}), deviations});
    return a("squeeze", {a("clamp", {scaled, -1, 1})});
}

} // namespace

void addStatistics(Table& table)
{
    for (const bool skipsNan : {false, true}) {
        table.add(skipsNan ? "nanquantile" : "quantile", "self q:tn dim:i=None keepdim=False interpolation:s='linear'",
                  [skipsNan](const Arguments& a) { return quantilesOf(a, skipsNan); });
    }
    table.add("histc", "self bins:i=100 min:n=0 max:n=0", countsInEqualBins);
    table.add("histogram", "self bins:t weight:t=None density=False", histogramOf);
    table.add("histogram", "self bins:i=100 range:l=None weight:t=None density=False", histogramOf);
    table.add("cov", "self correction:i=1 fweights:t=None aweights:t=None", covarianceOf);
    table.add("corrcoef", "self", correlationOf);
}

} // namespace backstep::aten
