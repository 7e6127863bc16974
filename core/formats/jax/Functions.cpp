#include "core/formats/jax/Functions.h"

namespace backstep::jax {
namespace {

/// A name alone proves nothing: options, `vmap`, a derivative or another release of JAX may have changed what the
/// function does. So its parts must be the expected ones too, and otherwise they are lowered one by one.
struct KnownFunction {
    std::string_view name;
    /// Empty for a function with a gradient of its own, which no transformation opens up.
    std::string_view parts;
    std::string_view op;
};

constexpr auto elementwiseFunctions = std::to_array<KnownFunction>({
    {"nn.relu", "", "relu"},
    {"nn.relu", "nn.relu", "relu"},
    {"nn.silu", "logistic mul", "swish"},
    {"nn.softplus", "lax.logaddexp", "softplus"},
    {"nn.log_sigmoid", "neg nn.softplus neg", "log_sigmoid"},
    {"nn.mish", "nn.softplus tanh mul", "mish"},
    {"nn.gelu", "mul neg mul erfc mul copy", "gelu"},
});
constexpr KnownFunction approximateGelu{"nn.gelu", "integer_pow mul add mul tanh add mul mul", "gelu"};
constexpr auto normalizingFunctions = std::to_array<KnownFunction>({
    {"nn.softmax", "reduce_max max stop_gradient sub exp reduce_sum div", "softmax"},
    {"nn.log_softmax", "reduce_max max stop_gradient sub exp reduce_sum log sub", "log_softmax"},
});
constexpr auto reducingFunctions = std::to_array<KnownFunction>({
    {"numpy.mean", "reduce_sum div", "reduce_mean"},
    {"ops.logsumexp", "reduce_max max is_finite select_n stop_gradient sub exp reduce_sum sign abs log add",
     "reduce_log_sum_exp"},
});

const KnownFunction* findFunction(std::span<const KnownFunction> functions, const Equation& equation)
{
    std::string parts;
    for (const Equation* part : partsThatCompute(equation))
        parts += (parts.empty() ? "" : " ") + (part->name.empty() ? part->primitive : part->name);
    const auto found = std::ranges::find_if(functions, [&](const KnownFunction& function) {
        return function.name == equation.name && function.parts == parts;
    });
    return found == functions.end() ? nullptr : &*found;
}

Dims reducedAxes(const Source& jax)
{
    return Source(jax.lowering(), *partsThatCompute(jax.equation()).front()).integers("axes");
}

Value* asReduction(const Source& jax, const KnownFunction& function)
{
    const Dims axes = reducedAxes(jax);
    Dims kept = jax.type().sizes;
    for (const std::int64_t axis : axes)
        kept.at(axis) = 1;
    const bool keepsAxes = jax.resultType().sizes == kept;
    if (axes.empty() || !(keepsAxes || jax.resultType().sizes == picked(kept, otherAxes(countOf(kept), axes))))
        return nullptr;
    return jax(function.op, {jax.input(), jax.list(axes)}, {{"keepdims", keepsAxes}});
}

} // namespace

std::vector<const Equation*> partsThatCompute(const Equation& function)
{
    std::vector<const Equation*> parts;
    for (const Equation& part : function.parts) {
        if (part.primitive != "broadcast_in_dim")
            parts.push_back(&part);
    }
    return parts;
}

Value* asOneNode(const Source& jax)
{
    const Equation& equation = jax.equation();
    if (equation.name.empty() || equation.operands.size() != 1 || equation.results.size() != 1)
        return nullptr;
    // In half precision JAX rounds each part's result, and where one of those overflows is what users look for.
    const DType dtype = jax.type().dtype;
    if (!isRealFloat(dtype) || dtype != jax.resultType().dtype || (isHalf(dtype) && equation.name != "nn.relu"))
        return nullptr;
    if (const KnownFunction* function = findFunction(reducingFunctions, equation))
        return asReduction(jax, *function);
    if (jax.type().sizes != jax.resultType().sizes)
        return nullptr;
    if (const KnownFunction* function = findFunction(elementwiseFunctions, equation))
        return jax.inItsConvention(function->op, {jax.input()});
    if (findFunction({&approximateGelu, 1}, equation))
        return jax(approximateGelu.op, {jax.input()}, {{"approximate", "tanh"}});
    const KnownFunction* function = findFunction(normalizingFunctions, equation);
    if (!function || reducedAxes(jax).size() != 1)
        return nullptr;
    return jax(function->op, {jax.input()}, {{"axis", reducedAxes(jax).front()}});
}

} // namespace backstep::jax
