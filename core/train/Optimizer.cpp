#include "core/train/Optimizer.h"

#include "core/base/Error.h"
#include "core/primitives/Complex.h"

#include <cmath>

namespace backstep {
namespace {

using prim::Expr;
using Kind = TrainingOptions::Optimizer;

constexpr double beta1 = 0.9;
constexpr double beta2 = 0.999;
constexpr double epsilon = 1e-8;

/// What a rule is given, in order. The numbers change from step to step, so they are arguments too.
struct RuleArguments {
    explicit RuleArguments(const std::vector<Expr>& x)
        : weight(x[0]),
          gradient(cast(x[1], x[0].dtype()) * x[2]),
          rate(x[3]),
          correction1(x[4]),
          rootOfCorrection2(x[5]),
          moments(x.begin() + 6, x.end())
    {
    }

    Expr weight;
    Expr gradient;
    Expr rate;
    Expr correction1;
    Expr rootOfCorrection2;
    std::vector<Expr> moments;
};

/// Gives the weight and then the moments.
std::vector<Expr> applyRule(Kind kind, double momentum, double decay, RuleArguments x)
{
    if (decay != 0 && kind == Kind::AdamW)
        x.weight = x.weight * (1 - x.rate * decay);
    else if (decay != 0)
        x.gradient = x.gradient + x.weight * decay;
    if (kind == Kind::Sgd && momentum == 0)
        return {x.weight - x.rate * x.gradient};
    if (kind == Kind::Sgd) {
        const Expr velocity = x.moments[0] * momentum + x.gradient;
        return {x.weight - x.rate * velocity, velocity};
    }
    const Expr mean = x.moments[0] + (x.gradient - x.moments[0]) * (1 - beta1);
    const Expr square = x.moments[1] * beta2 + x.gradient * (1 - beta2) * x.gradient;
    return {x.weight - x.rate / x.correction1 * (mean / (sqrt(square) / x.rootOfCorrection2 + epsilon)), mean, square};
}

/// As in PyTorch, the two parts of a complex weight are updated as two real weights.
std::vector<Expr> applyRuleToParts(Kind kind, double momentum, double decay, std::vector<Expr> x)
{
    for (Expr& argument : x)
        argument = isComplex(argument.dtype()) ? asPairs(argument) : argument;
    std::vector<Expr> results = applyRule(kind, momentum, decay, RuleArguments(x));
    std::ranges::transform(results, results.begin(), prim::fromPairs);
    return results;
}

std::vector<std::string_view> slotNamesOf(const TrainingOptions& options)
{
    if (options.optimizer != Kind::Sgd)
        return {"exp_avg", "exp_avg_sq"};
    return options.momentum != 0 ? std::vector<std::string_view>{"momentum_buffer"} : std::vector<std::string_view>();
}

/// The float32 copy of a half-precision weight: the saved copy, unless the weight has been given another value since.
Tensor masterOf(const Tensor& weight, const Tensor* saved)
{
    return (saved && sameBits(saved->converted(weight.dtype()), weight) ? *saved : weight).converted(DType::Float32);
}

} // namespace

Optimizer::Optimizer(const TrainingOptions& options, const Tree& parameters, const NamedTensors& optimizerState,
                     Device& device)
    : m_device(device), m_slotNames(slotNamesOf(options)), m_weightDecay(options.weightDecayOrDefault())
{
    for (const auto& [keyPath, weight] : parameters.named()) {
        State& state = m_states.emplace_back(State{keyPath});
        m_rules.emplace_back(device, [kind = options.optimizer, momentum = options.momentum, decay = m_weightDecay,
                                      dtype = weight.dtype()](prim::Trace&, const std::vector<Expr>& x) {
            if (isComplex(dtype))
                return applyRuleToParts(kind, momentum, decay, x);
            std::vector<Expr> results = applyRule(kind, momentum, decay, RuleArguments(x));
            if (isHalf(dtype))
                results.push_back(narrowed(cast(results.front(), dtype)));
            return results;
        });
        const DType dtype = heldAs(weight.dtype());
        if (isHalf(weight.dtype()))
            state.master =
                device.upload(masterOf(device.download(weight), findTensor(optimizerState, keyPath + ".master")));
        // A parameter that was frozen so far has no saved state, and starts from zeros.
        const Tensor* steps = findTensor(optimizerState, keyPath + ".step");
        state.steps = steps && steps->count() == 1 ? steps->toInts().front() : 0;
        for (const std::string_view name : m_slotNames) {
            const Tensor* saved = findTensor(optimizerState, fmt::format("{}.{}", keyPath, name));
            if (steps && (!saved || saved->dtype() != dtype || saved->sizes() != weight.sizes()))
                fail("the checkpoint has no {} for {}, which is {}: its optimiser or its graph was another", name,
                     keyPath, formatType(weight.dtype(), weight.sizes()));
            state.moments.push_back(device.upload(steps ? *saved : Tensor::full(dtype, weight.sizes().vec(), 0)));
        }
    }
}

void Optimizer::update(Tree& parameters, ArrayRef<Tensor> gradients, double scale, double rate)
{
    std::vector<Tensor> weights = parameters.tensors();
    std::vector<State> states = m_states;
    for (std::size_t index = 0; index < weights.size(); ++index) {
        if (!gradients[index].defined())
            continue;
        State& state = states[index];
        const auto steps = static_cast<double>(++state.steps);
        std::vector<Tensor> arguments{state.master.defined() ? state.master : weights[index], gradients[index]};
        for (const double number : {scale, rate, 1 - std::pow(beta1, steps), std::sqrt(1 - std::pow(beta2, steps))})
            arguments.push_back(Tensor::full(heldAs(realTypeOf(weights[index].dtype())), {}, number));
        arguments.insert(arguments.end(), state.moments.begin(), state.moments.end());
        std::vector<Tensor> results = m_rules[index](std::move(arguments));
        weights[index] = results.front();
        if (state.master.defined()) {
            state.master = std::exchange(weights[index], results.back());
            results.pop_back();
        }
        state.moments.assign(results.begin() + 1, results.end());
    }
    parameters.assign(weights);
    m_states = std::move(states);
}

NamedTensors Optimizer::savedState() const
{
    std::vector<State> states = m_states;
    std::ranges::sort(states, {}, &State::keyPath);
    NamedTensors saved;
    for (const State& state : states) {
        saved.push_back({state.keyPath + ".step", Tensor::scalar(state.steps)});
        for (std::size_t index = 0; index < m_slotNames.size(); ++index)
            saved.push_back(
                {fmt::format("{}.{}", state.keyPath, m_slotNames[index]), m_device.download(state.moments[index])});
        if (state.master.defined())
            saved.push_back({state.keyPath + ".master", m_device.download(state.master)});
    }
    return saved;
}

} // namespace backstep
