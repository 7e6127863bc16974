#include "core/ops/GradientOperators.h"

#include "core/ops/Composites.h"
#include "core/ops/Operands.h"
#include "core/primitives/Backpropagation.h"

#include <map>
#include <mutex>

namespace backstep {
namespace {

using ops::Exprs;
using prim::Expr;

constexpr std::string_view gradientSuffix = "_gradient";
constexpr int highestGradientOrder = 6;

int gradientOrderOf(std::string_view name)
{
    int order = 0;
    for (; name.ends_with(gradientSuffix); name.remove_suffix(gradientSuffix.size()))
        ++order;
    return order;
}

std::string selectionAttributeOf(std::string_view name)
{
    return fmt::format("gradient_{}", gradientOrderOf(name));
}

/// The attributes of the call that `primal` has too.
Attributes primalAttributes(const Call& call, const Operator& primal)
{
    Attributes attributes;
    for (const auto& [name, example, presence] : primal.attributes) {
        if (!call.hasAttribute(name))
            continue;
        if (std::holds_alternative<std::int64_t>(example))
            attributes.emplace(name, call.integer(name));
        else if (std::holds_alternative<double>(example))
            attributes.emplace(name, call.real(name));
        else if (std::holds_alternative<std::string>(example))
            attributes.emplace(name, call.text(name));
        else if (std::holds_alternative<Tensor>(example))
            attributes.emplace(name, call.tensor(name));
        else
            attributes.emplace(name, call.integers(name));
    }
    return attributes;
}

Exprs gradientsOfOperands(const Call& call, const Operator& primal, const std::string& selectionAttribute)
{
    constexpr std::int64_t mostOutputs = 1 << 16;
    const DimsRef selection = call.integers(selectionAttribute);
    Exprs operands(call.inputs().begin() + 1, call.inputs().end());
    const auto isOperand = [&](std::int64_t at) { return at >= 0 && at < countOf(operands) && operands[at].defined(); };
    if (selection.size() < 2 || selection[0] > mostOutputs || selection[1] < 0 || selection[1] >= selection[0] ||
        !std::ranges::all_of(selection.slice(2), isOperand))
        fail("{} must list a number of outputs, one of them, and some inputs, but is {}", selectionAttribute,
             formatDims(selection));
    // A tensor may be two of the operands, and each of those has a gradient of its own.
    Exprs varied;
    for (const std::int64_t position : selection.slice(2)) {
        Expr& operand = operands[position];
        if (isFloat(operand.dtype()))
            operand = ops::withGradientOf(operand, operand, [](Expr gradient, Expr) { return gradient; });
        varied.push_back(operand);
    }

    prim::Trace& trace = call.trace();
    const int first = trace.size();
    const Attributes attributes = primalAttributes(call, primal);
    const Exprs results = primal.compute(Call(primal, attributes, trace, operands, static_cast<int>(selection[0])));
    if (selection[1] >= countOf(results) || !results[selection[1]].defined())
        fail("{} has no result {}", primal.name, selection[1]);
    const Expr result = results[selection[1]];
    ops::requireSizes(call.input(0), result.sizes(), "gradient");
    const Expr arriving = cast(call.input(0), result.dtype());

    prim::Backpropagation backpropagation(trace, first, first);
    for (const Expr operand : varied) {
        if (isFloat(operand.dtype()))
            backpropagation.want(operand, {});
    }
    backpropagation.run({result}, {arriving});
    Exprs gradients;
    for (const Expr operand : varied) {
        const Expr gradient = isFloat(operand.dtype()) ? backpropagation.gradientOf(operand, true) : Expr();
        gradients.push_back(gradient.defined() ? gradient : zerosLike(operand));
    }
    return gradients;
}

Operator gradientOperatorOf(const Operator& primal)
{
    Operator derived;
    derived.name = primal.name + std::string(gradientSuffix);
    derived.family = primal.family;
    derived.help = fmt::format("The gradients of some operands of {}, from that of one result.", primal.name);
    const std::string selection = selectionAttributeOf(derived.name);
    derived.inputs = primal.inputs;
    derived.inputs.insert(derived.inputs.begin(), Port{selection});
    derived.outputs = {{"gradients", Port::Arity::Variadic}};
    derived.attributes = primal.attributes;
    derived.attributes.push_back({selection, Dims{1, 0, 0}, AttributeSpec::Presence::Required});
    derived.autocast = primal.autocast;
    derived.takesComplex = true;
    derived.compute = [&primal, selection](const Call& call) { return gradientsOfOperands(call, primal, selection); };
    return derived;
}

} // namespace

const Operator* findGradientOperator(std::string_view name)
{
    if (!name.ends_with(gradientSuffix) || gradientOrderOf(name) > highestGradientOrder)
        return nullptr;
    const Operator* primal = findOperator(name.substr(0, name.size() - gradientSuffix.size()));
    // Random numbers depend on the node's name, so another node cannot draw them again.
    if (!primal || !primal->compute || !primal->passesGradient || primal->isRandom)
        return nullptr;
    static std::mutex mutex;
    static std::map<const Operator*, Operator> derived;
    const std::scoped_lock lock(mutex);
    if (!derived.contains(primal))
        derived.emplace(primal, gradientOperatorOf(*primal));
    return &derived.at(primal);
}

GradientNode gradientNodeFor(std::string_view op, Attributes attributes, int outputCount, int result, DimsRef operands)
{
    std::string name = fmt::format("{}{}", op, gradientSuffix);
    attributes[selectionAttributeOf(name)] = ops::joined({outputCount, result}, operands);
    return {std::move(name), std::move(attributes)};
}

} // namespace backstep
