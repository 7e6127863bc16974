#include "core/formats/torch/aten/table/Distributions.h"

#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Table.h"

#include <limits>
#include <numbers>

// The samplers of torch.distributions.
namespace backstep::aten {
namespace {

/// As in PyTorch, it is drawn in float64, and no share is 0 or 1.
Symbol dirichletSample(const Arguments& a)
{
    const Symbol parts = a.same("random_gamma", {a.cast(a.self(), DType::Float64)});
    const Symbol shares = a.castLike(a("div", {parts, a("sum", {parts, Dims{-1}, true})}), a.self());
    const auto clamped = [&]<typename Float>(Float) {
        using Limits = std::numeric_limits<Float>;
        return a("clamp", {shares, double{Limits::min()}, 1 - double{Limits::epsilon()} / 2});
    };
    return a.self().dtype == DType::Float64 ? clamped(0.0) : clamped(0.0F);
}

} // namespace

Symbol reparameterisedGamma(const Emitter& emit, const Symbol& concentration, const Symbol& sample)
{
    return emit.same("gamma_sample", {concentration, sample});
}

void addDistributions(Table& table)
{
    table.add("_standard_gamma", "self (generator=None)",
              [](const Arguments& a) { return reparameterisedGamma(a, a.self(), a.same("random_gamma", {a.self()})); });
    table.add("_sample_dirichlet", "self (generator=None)", dirichletSample);
    table.add("_dirichlet_grad", "x:t alpha:t total:t",
              [](const Arguments& a) { return a.same("dirichlet_slope", {a["x"], a["alpha"], a["total"]}); });
    table.add("poisson", "self (generator=None)", [](const Arguments& a) {
        return a.same("random_poisson", {requiredWithin(a, a.self(), 0, none, "the rate")});
    });
    table.add("binomial", "count:t prob:t (generator=None)", [](const Arguments& a) {
        const Symbols pair = a("broadcast_tensors", {listOf({a["count"], a["prob"]})}).items;
        return a.same("random_binomial", {pair[0], pair[1]});
    });
    table.add("cauchy", "self median:n=0 sigma:n=1 (generator=None)", [](const Arguments& a) {
        const Symbol angle = a("mul", {a("sub", {a("rand_like", {a.self()}), 0.5}), std::numbers::pi});
        return a("add", {a("mul", {a("tan", {angle}), a["sigma"]}), a["median"]});
    });
    table.add("log_normal", "self mean:n=1 std:n=2 (generator=None)", [](const Arguments& a) {
        return a("exp", {a("add", {a("mul", {a("randn_like", {a.self()}), a["std"]}), a["mean"]})});
    });
    table.add("geometric", "self p:n (generator=None)", [](const Arguments& a) {
        const Symbol rate = a("neg", {a("log1p", {a("neg", {requiredWithin(a, a["p"], 0, 1, "the probability")})})});
        const Symbol times = a("exponential", {a.cast(a.self(), DType::Float32), rate});
        return a.castLike(a("add", {a("floor", {times}), 1}), a.self());
    });
}

} // namespace backstep::aten
