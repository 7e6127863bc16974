#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Kernels.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace backstep::aten {
namespace {

Symbol polygammaOf(const Arguments& a)
{
    const std::int64_t order = a.integer("n");
    if (order < 0)
        a.refuseValueOf("n");
    if (order == 0)
        return a("digamma", {a.at(1)});
    const double factorial = std::tgamma(static_cast<double>(order + 1));
    return a("mul", {a("special_zeta", {order + 1, a.at(1)}), order % 2 == 0 ? -factorial : factorial});
}

Symbol multivariateLogGamma(const Arguments& a)
{
    const auto dimension = static_cast<double>(a.integer("p"));
    requiredWithin(a, a["p"], 1, none, "p");
    const Symbol x = a("mul", {a.self(), 1.0});
    const Symbol halves = a.castLike(a("div", {a("arange", {a["p"]}), 2}), x);
    const Symbol terms = a("lgamma", {a("sub", {a("unsqueeze", {x, -1}), halves})});
    return a("add", {a("sum", {terms, Dims{-1}}), dimension * (dimension - 1) / 4 * std::log(std::numbers::pi)});
}

/// The value is set apart from the gradient, which is infinite at 0 and NaN below.
Symbol entropyTerm(const Arguments& a)
{
    const Symbol x = a("mul", {a.self(), 1.0});
    const Symbol value =
        a("masked_fill", {a("neg", {a("xlogy", {x, x})}), a("lt", {x, 0}), -std::numeric_limits<double>::infinity()});
    const Symbol slope = a("detach", {a("rsub", {a("log", {x}), -1})});
    return a.same("straight_through", {value, a("mul", {x, slope})});
}

Symbol timesLogOnePlus(const Arguments& a)
{
    const Symbol other = a["other"].isTensor() ? a["other"] : a.castLike(a["other"], a("mul", {a.self(), 1.0}));
    const Symbol coarse = a("xlogy", {a.self(), a("add", {other, 1})});
    const Symbol isZero = a.cast(a("eq", {a.self(), 0}), DType::Bool);
    const Symbol exact = a("where", {isZero, coarse, a("mul", {a.self(), a("log1p", {other})})});
    return a.same("straight_through", {a.castLike(exact, coarse), coarse});
}

/// In float64, which holds every power of two that a narrower float needs.
Symbol mantissaAndExponent(const Arguments& a)
{
    const Symbol x = a.cast(a.self(), DType::Float64);
    const Symbol size = a("abs", {a("detach", {x})});
    const Symbol below = a("floor", {a("log2", {size})});
    // Just below a power of two, the logarithm may round up to a whole number.
    const Symbol counted = a("add", {below, a("ge", {size, a("exp2", {below})})});
    const Symbol exponent = a("where", {a("isfinite", {counted}), counted, 0});
    const Symbol half = a("floor", {a("div", {exponent, 2})});
    const Symbol mantissa = a("div", {a("div", {x, a("exp2", {half})}), a("exp2", {a("sub", {exponent, half})})});
    return tupleOf({a.castLike(mantissa, a.self()), a.cast(exponent, DType::Int32)});
}

void addBesselFunctions(Table& table)
{
    const auto add = [&](const std::string& names, const char* kind, int order, bool isScaled) {
        table.add(names, "x:t", [=](const Arguments& a) {
            return a.promoting("bessel", {a.self()}, {{"kind", kind}, {"order", order}, {"scaled", isScaled}});
        });
    };
    add("i0", "i", 0, false);
    for (const int order : {0, 1}) {
        add(fmt::format("special_bessel_j{}", order), "j", order, false);
        add(fmt::format("special_bessel_y{}", order), "y", order, false);
        add(fmt::format("special_i{0} special_modified_bessel_i{0}", order), "i", order, false);
        add(fmt::format("special_i{}e", order), "i", order, true);
        add(fmt::format("special_modified_bessel_k{}", order), "k", order, false);
        table.add(fmt::format("special_scaled_modified_bessel_k{}", order), "x:t", [order](const Arguments& a) {
            return a.promoting("bessel", {a("detach", {a.self()})}, {{"kind", "k"}, {"order", order}, {"scaled", 1}});
        });
    }
}

} // namespace

void addSpecialFunctions(Table& table)
{
    for (const auto& [names, op] : {std::pair("digamma special_digamma special_psi", "digamma"),
                                    {"erfinv special_erfinv", "erfinv"},
                                    {"special_erfcx", "erfcx"},
                                    {"special_log_ndtr", "log_ndtr"},
                                    {"special_ndtri", "ndtri"}})
        table.add(names, "self", [op](const Arguments& a) { return a.promoting(op, {a.self()}); });
    table.add("special_ndtr", "self", asOneKernel([](const Arguments& a) {
                  return a("mul", {a("add", {a("erf", {a("mul", {a.self(), std::numbers::sqrt2 / 2})}), 1}), 0.5});
              }));
    table.add("special_zeta", "self:tn other:tn",
              [](const Arguments& a) { return a.promoting("zeta", {a.self(), a["other"]}); });
    table.add("polygamma special_polygamma", "n:i self", asOneKernel(polygammaOf));
    table.add("mvlgamma special_multigammaln", "self p:i", asOneKernel(multivariateLogGamma));
    for (const auto& [names, isUpper] : {std::pair("igamma special_gammainc", 0), {"igammac special_gammaincc", 1}}) {
        table.add(names, "self other:t", [isUpper](const Arguments& a) {
            return a.promoting("igamma", {a.self(), a["other"]}, {{"upper", isUpper}});
        });
    }
    table.add("special_entr", "self", entropyTerm);
    table.add("special_xlog1py", "self:tn other:tn", timesLogOnePlus);
    table.add("logaddexp2", "self other:t", asOneKernel([](const Arguments& a) {
                  constexpr double ln2 = std::numbers::ln2;
                  return a("div", {a("logaddexp", {a("mul", {a.self(), ln2}), a("mul", {a["other"], ln2})}), ln2});
              }));
    table.add("frexp", "self", mantissaAndExponent);
    table.add("ldexp", "self other:t",
              [](const Arguments& a) { return a("mul", {a.self(), a("exp2", {a["other"]})}); });
    table.add("float_power", "self:tn exponent:tn", [](const Arguments& a) {
        return a("pow", {a.cast(a.self(), DType::Float64), a.cast(a["exponent"], DType::Float64)});
    });
    table.add("heaviside", "self values:t", [](const Arguments& a) {
        const Symbol step = a.castLike(a("gt", {a.self(), 0}), a.self());
        return a("where", {a("eq", {a.self(), 0}), a("detach", {a["values"]}), step});
    });
    addBesselFunctions(table);
}

} // namespace backstep::aten
