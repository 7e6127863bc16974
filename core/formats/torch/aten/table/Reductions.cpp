#include "core/formats/torch/aten/table/Reductions.h"

#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Kernels.h"

namespace backstep::aten {
namespace {

Symbol inDTypeIfAsked(const Arguments& a)
{
    return a.has("dtype") ? a.castToCode(a.self(), a["dtype"]) : a.self();
}

/// Integers add up as int64, unless a dtype is asked for.
Symbol accumulatedOver(const Arguments& a, const char* op)
{
    const Symbol x = inDTypeIfAsked(a);
    const Symbol axes = reducedAxes(a);
    const Attributes attributes{{"keepdims", keepsAxes(a)}};
    const Symbol total = a.has("dtype") ? a.same(op, {x, axes}, attributes) : a.promoting(op, {x, axes}, attributes);
    return Symbol::ofTensor(total.value, total.dtype, rankAfterReducing(a));
}

Symbol positionOfExtreme(const Arguments& a, const char* op, bool keeps)
{
    if (!a.has("dim")) {
        const Symbol position = a.make(op, {a("reshape", {a.self(), Dims{-1}})}, {DType::Int64, 0}, {{"keepdims", 0}});
        return keeps ? a("reshape", {position, a("mul", {Dims{1}, a("dim", {a.self()})})}) : position;
    }
    return a.make(op, {a.self()}, {DType::Int64, rankPlus(a.self(), keeps ? 0 : -1)},
                  {{"axis", a.integer("dim")}, {"keepdims", keeps}});
}

/// Unlike `amax`, this gives all of the gradient to the position that it names.
Symbol extremeWithPosition(const Arguments& a, const char* op)
{
    const Symbol position = positionOfExtreme(a, op, true);
    return valuesAndIndices(a, a("gather", {a.self(), a["dim"], position}), position);
}

Symbol spreadOf(const Arguments& a, bool takesRoot)
{
    const Symbol centre = a("mean", {a.self(), reducedAxes(a), true});
    Symbol correction = Symbol::ofInt(1);
    if (a.has("unbiased") || a.has("correction"))
        correction = a[a.has("unbiased") ? "unbiased" : "correction"];
    const Symbol count = a("div", {a("numel", {a.self()}), a("numel", {centre})});
    const Symbol freedom = a("max", {a("sub", {count, correction}), 0.0});
    // As a norm, the deviation of equal numbers has the gradient 0.
    Symbol total = reducedBy(a, takesRoot ? "reduce_l2" : "reduce_sum_square", a("sub", {a.self(), centre}));
    total.dtype = realFactsOf(total).dtype;
    return a("div", {total, takesRoot ? a("sqrt", {freedom}) : freedom});
}

void addSpreads(Table& table)
{
    for (const bool takesRoot : {false, true}) {
        const std::string name = takesRoot ? "std" : "var";
        for (const char* signature : {"self unbiased:b=True", "self dim:li- unbiased:b=True keepdim=False",
                                      "self dim:li=None correction:n=None keepdim=False"}) {
            table.add(name, signature, asOneKernel([takesRoot](const Arguments& a) { return spreadOf(a, takesRoot); }));
            table.add(name + "_mean", signature, asOneKernel([takesRoot](const Arguments& a) {
                          return tupleOf({spreadOf(a, takesRoot), reducedBy(a, "reduce_mean", a.self())});
                      }));
        }
    }
}

void addExtremes(Table& table)
{
    for (const std::string name : {"max", "min"}) {
        const std::string op = "reduce_" + name;
        const char* position = name == "max" ? "argmax" : "argmin";
        table.add(name, "self", [op](const Arguments& a) { return checked(reducedBy(a, op, a.self())); });
        table.add(name, "self dim:i keepdim=False",
                  [position](const Arguments& a) { return extremeWithPosition(a, position); });
        table.add('a' + name, "self dim:li=[] keepdim=False",
                  [op](const Arguments& a) { return checked(reducedBy(a, op, a.self())); });
        table.add(position, "self dim:i=None keepdim=False",
                  [position](const Arguments& a) { return positionOfExtreme(a, position, a.flag("keepdim")); });
        table.add(name == "max" ? "any _is_any_true" : "all _is_all_true", "self dim:li=None (keepdim=False)",
                  [op](const Arguments& a) {
                      const Symbol truths = a.cast(a.self(), DType::Bool);
                      // Unlike in `sum`, an empty list stands for no axes.
                      return lengthOf(reducedAxes(a)) == 0 ? truths : reducedBy(a, op, truths);
                  });
    }
    table.add("aminmax", "self dim:i=None keepdim=False", [](const Arguments& a) {
        return tupleOf({checked(reducedBy(a, "reduce_min", a.self())), reducedBy(a, "reduce_max", a.self())});
    });
}

Symbol differencesAlong(const Arguments& a)
{
    constexpr std::int64_t highestOrder = 64;
    Symbols parts{a["prepend"], a.self(), a["append"]};
    std::erase_if(parts, [](const Symbol& part) { return part.isNone(); });
    Symbol x = parts.size() == 1 ? a.self() : a("cat", {Symbol::ofList(parts), a["dim"]});
    if (a.integer("n") > highestOrder)
        a.refuseValueOf("n");
    for (std::int64_t order = 0; order < a.integer("n"); ++order)
        x = a("sub", {a("slice", {x, a["dim"], 1}), a("slice", {x, a["dim"], 0, -1})});
    return x;
}

} // namespace

Symbol reducedAxes(const Arguments& a)
{
    return a.has("dim") ? a.intList("dim") : Symbol();
}

bool keepsAxes(const Arguments& a)
{
    return a.has("keepdim") && a.flag("keepdim");
}

std::optional<int> rankAfterReducing(const Arguments& a)
{
    if (keepsAxes(a))
        return a.self().rank;
    const std::optional<std::int64_t> count = a.has("dim") ? lengthOf(reducedAxes(a)) : 0;
    return count == 0 ? 0 : rankPlus(a.self(), count ? std::optional(-*count) : std::nullopt);
}

Symbol reducedBy(const Arguments& a, std::string_view op, const Symbol& x, Attributes attributes)
{
    attributes.emplace("keepdims", keepsAxes(a));
    return a.make(op, {x, reducedAxes(a)}, {x.dtype, rankAfterReducing(a)}, std::move(attributes));
}

Symbol valuesAndIndices(const Arguments& a, const Symbol& values, const Symbol& indices)
{
    const auto finished = [&](const Symbol& x) {
        return keepsAxes(a) ? x : a.make("squeeze", {x, reducedAxes(a)}, {x.dtype, rankPlus(x, -1)});
    };
    return tupleOf({finished(values), finished(indices)});
}

void addReductions(Table& table)
{
    for (const char* signature : {"self dtype:i=None", "self dim:li- keepdim=False dtype:i=None"}) {
        table.add("sum", signature, [](const Arguments& a) { return accumulatedOver(a, "reduce_sum"); });
        table.add("mean", signature, [](const Arguments& a) { return reducedBy(a, "reduce_mean", inDTypeIfAsked(a)); });
    }
    // TorchScript spells prod(x, 1) with the dimension, and a dtype as a keyword or with printed IR's four arguments.
    for (const char* signature : {"self dim:i keepdim=False dtype:i=None", "self dtype:i=None"})
        table.add("prod", signature, [](const Arguments& a) { return accumulatedOver(a, "reduce_prod"); });
    const auto sumOfNumbers = [](const Arguments& a) {
        const Symbol x = inDTypeIfAsked(a);
        return a("sum", {a("masked_fill", {x, a("isnan", {x}), 0}), reducedAxes(a), a["keepdim"]});
    };
    table.add("nansum", "self dim:li=None keepdim=False dtype:i=None", sumOfNumbers);
    table.add("nanmean", "self dim:li=None keepdim=False dtype:i=None", [sumOfNumbers](const Arguments& a) {
        return a("div", {sumOfNumbers(a), a("sum", {a("eq", {a.self(), a.self()}), reducedAxes(a), a["keepdim"]})});
    });
    table.add("logsumexp special_logsumexp", "self dim:li keepdim=False",
              [](const Arguments& a) { return accumulatedOver(a, "reduce_log_sum_exp"); });
    table.add("count_nonzero", "self dim:li=None",
              [](const Arguments& a) { return a("sum", {a.cast(a.self(), DType::Bool), reducedAxes(a), false}); });
    for (const char* op : {"cumsum", "cumprod"}) {
        table.add(op, "self dim:i dtype:i=None", [op](const Arguments& a) {
            return a.has("dtype") ? a.same(op, {inDTypeIfAsked(a), a["dim"]}) : a.promoting(op, {a.self(), a["dim"]});
        });
    }
    table.add("logcumsumexp", "self dim",
              [](const Arguments& a) { return a.same("log_cumsum_exp", {a.self()}, {{"axis", a.integer("dim")}}); });
    table.add("diff", "self n=1 dim=-1 prepend:t=None append:t=None", differencesAlong);
    addSpreads(table);
    addExtremes(table);
}

} // namespace backstep::aten
