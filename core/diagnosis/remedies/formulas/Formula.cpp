#include "core/diagnosis/remedies/formulas/Formula.h"

#include <fmt/format.h>

namespace backstep::formulas {
namespace {

/// Of two functions with one operator, the first is what a graph is read as.
const std::vector<Function>& functionTable()
{
    using enum Function::Along;
    // clang-format off
    static const std::vector<Function> table{
        {"add", "add", "{0} + {1}", "{0} + {1}"},
        {"sub", "sub", "{0} - {1}", "{0} - {1}"},
        {"mul", "mul", "{0} * {1}", "{0} * {1}"},
        {"div", "div", "{0} / {1}", "{0} / {1}"},
        {"pow", "pow", "{0} ** {1}", "{0} ** {1}"},
        {"square", "mul", "{0} ** 2", "{0} ** 2"},
        {"neg", "neg", "-{0}", "-{0}"},
        {"equal", "equal", "{0} == {1}", "{0} == {1}"},
        {"at_most", "less_or_equal", "{0} <= {1}", "{0} <= {1}"},
        {"and", "and", "{0} & {1}", "{0} & {1}"},
        {"where", "where", "torch.where({0}, {1}, {2})", "jnp.where({0}, {1}, {2})"},
        {"detach", "detach", "{0}.detach()", "jax.lax.stop_gradient({0})"},
        {"maximum", "max", "torch.maximum({0}, {1})", "jnp.maximum({0}, {1})"},
        {"at_least", "clip", "torch.clamp_min({0}, {1})", "jnp.clip({0}, {1})"},
        {"reciprocal", "reciprocal", "torch.reciprocal({0})", "jnp.reciprocal({0})"},
        {"abs", "abs", "torch.abs({0})", "jnp.abs({0})"},
        {"sign", "sign", "torch.sign({0})", "jnp.sign({0})"},
        {"exp", "exp", "torch.exp({0})", "jnp.exp({0})"},
        {"expm1", "expm1", "torch.expm1({0})", "jnp.expm1({0})"},
        {"log", "log", "torch.log({0})", "jnp.log({0})"},
        {"log1p", "log1p", "torch.log1p({0})", "jnp.log1p({0})"},
        {"sqrt", "sqrt", "torch.sqrt({0})", "jnp.sqrt({0})"},
        {"rsqrt", "rsqrt", "torch.rsqrt({0})", "jax.lax.rsqrt({0})"},
        {"asin", "asin", "torch.asin({0})", "jnp.arcsin({0})"},
        {"acos", "acos", "torch.acos({0})", "jnp.arccos({0})"},
        {"acosh", "acosh", "torch.acosh({0})", "jnp.arccosh({0})"},
        {"atanh", "atanh", "torch.atanh({0})", "jnp.arctanh({0})"},
        {"sigmoid", "sigmoid", "torch.sigmoid({0})", "jax.nn.sigmoid({0})"},
        {"log_sigmoid", "log_sigmoid", "torch.nn.functional.logsigmoid({0})", "jax.nn.log_sigmoid({0})"},
        {"softplus", "softplus", "torch.nn.functional.softplus({0})", "jax.nn.softplus({0})"},
        {"logaddexp", "", "torch.logaddexp({0}, {1})", "jnp.logaddexp({0}, {1})", Nothing, "maximum(a, b) + log1p(exp(-abs(a - b)))"},
        {"softmax", "softmax", "torch.softmax({0}, dim={axes})", "jax.nn.softmax({0}, axis={axes})", Axis},
        {"log_softmax", "log_softmax", "torch.log_softmax({0}, dim={axes})", "jax.nn.log_softmax({0}, axis={axes})", Axis},
        {"logcumsumexp", "log_cumsum_exp", "torch.logcumsumexp({0}, dim={axes})", "", Axis},
        {"sum", "reduce_sum", "torch.sum({0}, dim={axes}{keep})", "jnp.sum({0}, axis={axes}{keep})", Axes},
        {"prod", "reduce_prod", "torch.prod({0}, dim={axes}{keep})", "jnp.prod({0}, axis={axes}{keep})", Axes},
        {"mean", "reduce_mean", "torch.mean({0}, dim={axes}{keep})", "jnp.mean({0}, axis={axes}{keep})", Axes},
        {"row_mean", "reduce_mean", "torch.mean({0}, dim={axes}{keep})", "jnp.mean({0}, axis={axes}{keep})", KeptAxes},
        {"row_max", "reduce_max", "torch.amax({0}, dim={axes}{keep})", "jnp.max({0}, axis={axes}{keep})", KeptAxes},
        {"logsumexp", "reduce_log_sum_exp", "torch.logsumexp({0}, dim={axes}{keep})", "jax.nn.logsumexp({0}, axis={axes}{keep})", Axes},
        // The gradient of JAX's norm is NaN at 0.
        {"norm", "reduce_l2", "torch.linalg.vector_norm({0}, dim={axes}{keep})", "", Axes},
        {"variance", "", "torch.var({0}, dim={axes}, correction=0{keep})", "jnp.var({0}, axis={axes}{keep})", Axes, "mean(square(a - row_mean(a)))"},
    };
    // clang-format on
    return table;
}

const Function* firstFunction(const std::function<bool(const Function&)>& fits)
{
    const auto found = std::ranges::find_if(functionTable(), fits);
    return found == functionTable().end() ? nullptr : &*found;
}

std::vector<Match> extendMatch(const Formula& pattern, const Formula& formula, Match match);

std::vector<Match> matchOperands(const Formula& pattern, const Formula& formula, const Match& match, bool isSwapped)
{
    std::vector<Match> matches{match};
    for (std::size_t position = 0; position < pattern.operands.size(); ++position) {
        const Formula& operand = formula.operands[isSwapped ? 1 - position : position];
        for (Match& partial : std::exchange(matches, {}))
            std::ranges::move(extendMatch(pattern.operands[position], operand, std::move(partial)),
                              std::back_inserter(matches));
    }
    return matches;
}

std::vector<Match> extendMatch(const Formula& pattern, const Formula& formula, Match match)
{
    if (pattern.number)
        return pattern.number == formula.number ? std::vector{std::move(match)} : std::vector<Match>();
    if (pattern.isVariable()) {
        const Formula* bound = match.variables.try_emplace(pattern.text, &formula).first->second;
        const bool fits = bound->text == formula.text && !(pattern.text == "x" && formula.number);
        return fits ? std::vector{std::move(match)} : std::vector<Match>();
    }
    if (pattern.function != formula.function || pattern.operands.size() != formula.operands.size())
        return {};
    match.calls.push_back(&formula);
    std::vector<Match> matches = matchOperands(pattern, formula, match, false);
    if (pattern.function == "add" || pattern.function == "mul")
        std::ranges::move(matchOperands(pattern, formula, match, true), std::back_inserter(matches));
    return matches;
}

} // namespace

Formula normalised(Formula call)
{
    std::vector<Formula>& operands = call.operands;
    const bool isPair = operands.size() == 2;
    if (isPair && ((call.function == "pow" && operands[1].number == 2) ||
                   (call.function == "mul" && operands[0].text == operands[1].text))) {
        call.function = "square";
        operands.pop_back();
    } else if (call.function == "reciprocal" && operands.size() == 1) {
        call.function = "div";
        operands.insert(operands.begin(), Formula{.number = 1, .text = "1"});
    } else if (call.function == "neg" && operands.size() == 1 && operands[0].number) {
        call.number = -*operands[0].number;
        call.function.clear();
        operands.clear();
    } else if (isPair && call.function == "mul" && operands[0].function == "div" && operands[1].number == 1) {
        // PyTorch computes 1 / x as reciprocal(x) * 1.
        call.function = "div";
        operands = std::vector(operands[0].operands);
    }
    return call;
}

std::vector<Match> matchesOf(const Formula& pattern, const Formula& formula)
{
    return extendMatch(pattern, formula, {});
}

const Function* findFunction(std::string_view name)
{
    return firstFunction([&](const Function& function) { return function.name == name; });
}

const Function* functionOfOperator(std::string_view op)
{
    return firstFunction([&](const Function& function) { return function.op == op; });
}

const Function* functionSpelt(std::string_view word)
{
    const std::string call = fmt::format(".{}(", word);
    return firstFunction([&](const Function& function) {
        return function.name == word || function.torch.find(call) != std::string_view::npos ||
               function.jax.find(call) != std::string_view::npos;
    });
}

} // namespace backstep::formulas
