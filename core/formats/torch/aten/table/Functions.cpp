#include "core/formats/torch/aten/Table.h"

#include <limits>
#include <numbers>

namespace backstep::aten {
namespace {

/// Along a new first axis.
Symbol stackedPair(const Arguments& a)
{
    return a("stack", {a("broadcast_tensors", {listOf({a.self(), a["other"]})})});
}

Symbol logOdds(const Arguments& a)
{
    // Outside [0, 1] the gradient is NaN too.
    const Symbol isOutside = a("logical_or", {a("lt", {a.self(), 0}), a("gt", {a.self(), 1})});
    const Symbol x = a.has("eps")
                         ? a("clamp", {a.self(), a["eps"], a("sub", {1, a["eps"]})})
                         : a("mul", {a.self(), a("where", {isOutside, std::numeric_limits<double>::quiet_NaN(), 1})});
    return a("sub", {a("log", {x}), a("log1p", {a("neg", {x})})});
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
    table.add("log2", "self", [](const Arguments& a) { return a("div", {a("log", {a.self()}), std::numbers::ln2}); });
    table.add("log10", "self", [](const Arguments& a) { return a("div", {a("log", {a.self()}), std::numbers::ln10}); });
    table.add("exp2", "self", [](const Arguments& a) { return a("pow", {2.0, a.self()}); });
    table.add("deg2rad", "self", [](const Arguments& a) { return a("mul", {a.self(), std::numbers::pi / 180}); });
    table.add("rad2deg", "self", [](const Arguments& a) { return a("mul", {a.self(), 180 / std::numbers::pi}); });
    table.add("logit special_logit", "self eps:n=None", logOdds);
    table.add("logaddexp", "self other:t", [](const Arguments& a) { return a("logsumexp", {stackedPair(a), 0}); });
    table.add("hypot", "self other:t",
              [](const Arguments& a) { return a("sqrt", {a("sum", {a("square", {stackedPair(a)}), Dims{0}})}); });
    table.add("sinc special_sinc", "self", [](const Arguments& a) {
        const Symbol isZero = a("eq", {a.self(), 0});
        const Symbol angle = a("mul", {a("where", {isZero, 1, a.self()}), std::numbers::pi});
        return a("where", {isZero, 1, a("div", {a("sin", {angle}), angle})});
    });
}

} // namespace backstep::aten
