#include "core/formats/torch/aten/Kernels.h"

#include <limits>
#include <numbers>

namespace backstep::aten {
namespace {

/// Along a new first axis.
Symbol stackedPair(const Arguments& a)
{
    return a("stack", {a("broadcast_tensors", {listOf({a.self(), a["other"]})})});
}

/// Unlike `clamp`, this keeps the gradient at the bounds, and the lower one wins where they cross.
Symbol keptFromEnds(const Arguments& a)
{
    const Symbol high = a("sub", {1, a["eps"]});
    const Symbol capped = a("where", {a("gt", {a.self(), high}), high, a.self()});
    return a("where", {a("lt", {a.self(), a["eps"]}), a["eps"], capped});
}

/// Outside [0, 1] the gradient is NaN too.
Symbol nanUnlessProbability(const Arguments& a)
{
    const Symbol isOutside = a("logical_or", {a("lt", {a.self(), 0}), a("gt", {a.self(), 1})});
    const Symbol factor = a("where", {isOutside, std::numeric_limits<double>::quiet_NaN(), 1});
    const bool mayBeHalf = isHalf(a.self().dtype.value_or(DType::Float16));
    return a("mul", {a.self(), mayBeHalf ? a.castLike(factor, a.self()) : factor});
}

Symbol logOdds(const Arguments& a)
{
    const Symbol x = a.has("eps") ? keptFromEnds(a) : nanUnlessProbability(a);
    return a("sub", {a("log", {x}), a("log1p", {a("neg", {x})})});
}

/// The sides are divided by the longer one, so that their squares neither overflow nor vanish.
Symbol hypotenuse(const Arguments& a)
{
    const Symbol sides = stackedPair(a);
    const Symbol longer = a("amax", {a("abs", {a("detach", {sides})}), Dims{0}});
    const Symbol scale = a("where", {a("logical_and", {a("isfinite", {longer}), a("gt", {longer, 0})}), longer, 1});
    return a("mul", {a("sqrt", {a("sum", {a("square", {a("div", {sides, scale})}), Dims{0}})}), scale});
}

} // namespace

void addFunctions(Table& table)
{
    for (const std::string_view names : {"sqrt",
                                         "rsqrt",
                                         "reciprocal",
                                         "exp",
                                         "expm1 special_expm1",
                                         "log",
                                         "log1p special_log1p",
                                         "erf special_erf",
                                         "erfc special_erfc",
                                         "lgamma special_gammaln",
                                         "sin",
                                         "cos",
                                         "tan",
                                         "asin arcsin",
                                         "acos arccos",
                                         "atan arctan",
                                         "sinh",
                                         "cosh",
                                         "tanh",
                                         "asinh arcsinh",
                                         "acosh arccosh",
                                         "atanh arctanh",
                                         "sigmoid special_expit"}) {
        const std::string_view op = piecesOf(names, ' ').front();
        table.add(names, "self", [op](const Arguments& a) { return a.promoting(op, {a.self()}); });
    }
    table.add("atan2 arctan2", "self other:t",
              [](const Arguments& a) { return a.promoting("atan2", {a.self(), a["other"]}); });
    table.add("xlogy special_xlogy", "self:tn other:tn",
              [](const Arguments& a) { return a.promoting("xlogy", {a.self(), a["other"]}); });
    for (const auto& [name, base] : {std::pair("log2", 2.0), {"log10", 10.0}})
        table.add(name, "self",
                  [base](const Arguments& a) { return a.promoting("log", {a.self()}, {{"base", base}}); });
    table.add("exp2", "self", [](const Arguments& a) { return a("pow", {2.0, a.self()}); });
    table.add("deg2rad", "self", [](const Arguments& a) { return a("mul", {a.self(), std::numbers::pi / 180}); });
    table.add("rad2deg", "self", [](const Arguments& a) { return a("mul", {a.self(), 180 / std::numbers::pi}); });
    table.add("logit special_logit", "self eps:n=None", asOneKernel(logOdds));
    table.add("logaddexp", "self other:t",
              asOneKernel([](const Arguments& a) { return a("logsumexp", {stackedPair(a), 0}); }));
    table.add("hypot", "self other:t", asOneKernel(hypotenuse));
    table.add("sinc special_sinc", "self", asOneKernel([](const Arguments& a) {
                  const Symbol isZero = a("eq", {a.self(), 0});
                  const Symbol angle = a("mul", {a("where", {isZero, 1, a.self()}), std::numbers::pi});
                  return a("where", {isZero, 1, a("div", {a("sin", {angle}), angle})});
              }));
}

} // namespace backstep::aten
