#include "core/formats/onnx/Cells.h"

#include "core/base/Ascii.h"
#include "core/formats/importing/Gates.h"

#include <deque>

namespace backstep::onnx {
namespace {

struct ActivationKind {
    /// Empty for those that are no operator of their own.
    std::string_view op;
    int parameterCount = 0;
};

const ActivationKind& activationKind(const std::string& name)
{
    static const std::map<std::string_view, ActivationKind> kinds{
        {"affine", {"", 2}},
        {"elu", {"elu", 1}},
        {"hardsigmoid", {"hard_sigmoid", 2}},
        {"leakyrelu", {"leaky_relu", 1}},
        {"relu", {"relu"}},
        {"scaledtanh", {"", 2}},
        {"sigmoid", {"sigmoid"}},
        {"softplus", {"softplus"}},
        {"softsign", {"softsign"}},
        {"tanh", {"tanh"}},
        {"thresholdedrelu", {"thresholded_relu", 1}},
    };
    const auto found = kinds.find(name);
    if (found == kinds.end())
        fail("the activation '{}' is not supported", name);
    return found->second;
}

Value* activate(const Builder& build, const std::string& role, const Activation& activation, Value* x)
{
    const std::string_view op = activationKind(activation.name).op;
    if (!op.empty()) {
        Attributes attributes;
        if (activation.alpha)
            attributes["alpha"] = *activation.alpha;
        if (activation.beta)
            attributes["beta"] = *activation.beta;
        return build.add(role, op, {x}, attributes);
    }
    if (!activation.alpha || !activation.beta)
        fail("the activation '{}' needs an alpha and a beta", activation.name);
    Value* alpha = build.real("alpha", *activation.alpha, x);
    Value* beta = build.real("beta", *activation.beta, x);
    if (activation.name == "affine")
        return build.add(role, "add", {build.add("scaled", "mul", {alpha, x}), beta});
    return build.add(role, "mul", {alpha, build.add("squashed", "tanh", {build.add("scaled", "mul", {beta, x})})});
}

/// The cell's activation number `which`, after clipping to `limit` if there is one.
importing::Gates::Activation activationOf(const Cell& cell, int which, std::optional<double> limit)
{
    return [limit, activation = cell.activations.at(which)](const Builder& build, const std::string& role, Value* x) {
        if (limit) {
            Value* lowest = build.real("lowest", -*limit, x);
            x = build.add(role + "_clipped", "clip", {x, lowest, build.real("highest", *limit, x)});
        }
        return activate(build, role, activation, x);
    };
}

importing::Gates gatesOf(const Cell& cell)
{
    return {.order = importing::GateOrder::Onnx,
            .ofGates = activationOf(cell, 0, cell.clip),
            .ofCandidate = activationOf(cell, 1, cell.clip),
            .couplesInputAndForget = cell.couplesInputAndForget};
}

Value* linear(const Builder& build, std::string_view role, Value* x, Value* weights, Value* addend)
{
    return build.add(role, "gemm", {x, weights, addend}, {{"transB", std::int64_t{1}}});
}

/// Like `Builder::split`, for an operand that may be left out.
Values splitOptional(const Builder& build, Value* whole, const std::vector<std::string>& names)
{
    return whole->isNone() ? Values(names.size(), whole) : build.split(whole, 0, names);
}

Value* summedBias(const Builder& outside, const Cell& cell)
{
    const Values halves = splitOptional(outside, cell.biases, {"input_bias", "hidden_bias"});
    return cell.biases->isNone() ? cell.biases : outside.add("bias", "add", halves);
}

} // namespace

std::vector<Activation> takeActivations(Source& source, const std::vector<std::string>& defaults, int directionCount)
{
    std::vector<std::string> names;
    for (int direction = 0; direction < directionCount; ++direction)
        names.insert(names.end(), defaults.begin(), defaults.end());
    const std::size_t needed = names.size();
    names = source.take<std::vector<std::string>>("activations").value_or(names);
    if (names.size() < needed)
        fail("it lists {} activations and needs {}", names.size(), needed);

    const auto takeQueue = [&](std::string_view name) {
        const auto values = source.take<std::vector<double>>(name).value_or(std::vector<double>{});
        return std::deque(values.begin(), values.end());
    };
    const auto next = [](std::deque<double>& queue) -> std::optional<double> {
        if (queue.empty())
            return std::nullopt;
        const double value = queue.front();
        queue.pop_front();
        return value;
    };
    auto alphas = takeQueue("activation_alpha");
    auto betas = takeQueue("activation_beta");
    std::vector<Activation> activations;
    for (std::string& name : names) {
        name = lowerCased(name);
        const int parameterCount = activationKind(name).parameterCount;
        activations.push_back({name, parameterCount >= 1 ? next(alphas) : std::nullopt,
                               parameterCount >= 2 ? next(betas) : std::nullopt});
    }
    return activations;
}

CellStep rnnStep(const Builder& outside, const Cell& cell)
{
    Value* bias = summedBias(outside, cell);
    return [=](const Builder& body, Value* x, const Values& state) -> Values {
        Value* fromInput = linear(body, "from_input", x, cell.inputWeights, bias);
        Value* sum = linear(body, "preactivation", state[0], cell.hiddenWeights, fromInput);
        return {activationOf(cell, 0, cell.clip)(body, "h_next", sum)};
    };
}

CellStep gruStep(const Builder& outside, const Cell& cell)
{
    const Values biases = splitOptional(outside, cell.biases, {"input_bias", "hidden_bias"});
    // Where the reset comes first, the candidate's weights meet the reset state, so each gate needs its own.
    Values weights;
    Values hiddenBiases;
    if (!cell.isLinearBeforeReset) {
        weights = outside.split(cell.hiddenWeights, 0, {"update_weights", "reset_weights", "candidate_weights"});
        hiddenBiases = splitOptional(outside, biases[1], {"update_bias", "reset_bias", "candidate_bias"});
    }
    return [=](const Builder& body, Value* x, const Values& state) -> Values {
        Value* h = state[0];
        const auto partsOf = [&](const std::string& role, Value* operand, Value* allWeights, Value* bias) {
            Value* product = linear(body, role, operand, allWeights, bias);
            return importing::splitGruProduct(body, importing::GateOrder::Onnx, product, 1, '_' + role);
        };
        const Values fromInput = partsOf("from_input", x, cell.inputWeights, biases[0]);
        const Values fromHidden = cell.isLinearBeforeReset
                                      ? partsOf("from_hidden", h, cell.hiddenWeights, biases[1])
                                      : Values{linear(body, "update_from_hidden", h, weights[0], hiddenBiases[0]),
                                               linear(body, "reset_from_hidden", h, weights[1], hiddenBiases[1])};
        const auto weigh = [&](Value* reset) { return linear(body, "recalled", reset, weights[2], hiddenBiases[2]); };
        return {importing::gruUpdate(body, gatesOf(cell), fromInput, fromHidden, h, weigh)};
    };
}

CellStep lstmStep(const Builder& outside, const Cell& cell)
{
    Value* bias = summedBias(outside, cell);
    importing::Gates gates = gatesOf(cell);
    gates.ofCellState = activationOf(cell, 2, std::nullopt);
    if (!cell.peepholes->isNone()) {
        std::ranges::copy(outside.split(cell.peepholes, 0, {"input_peephole", "output_peephole", "forget_peephole"}),
                          gates.peepholes.begin());
    }
    return [=](const Builder& body, Value* x, const Values& state) {
        Value* fromInput = linear(body, "from_input", x, cell.inputWeights, bias);
        Value* sums = linear(body, "gates", state[0], cell.hiddenWeights, fromInput);
        return importing::lstmUpdate(body, gates, sums, 1, state[1]);
    };
}

} // namespace backstep::onnx
