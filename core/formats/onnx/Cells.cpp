#include "core/formats/onnx/Cells.h"

#include "core/base/Ascii.h"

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

/// Clips, where the cell does, and applies its activation number `which`.
Value* gate(const Builder& build, const std::string& role, const Cell& cell, int which, Value* x)
{
    if (cell.clip) {
        Value* lowest = build.real("lowest", -*cell.clip, x);
        x = build.add(role + "_clipped", "clip", {x, lowest, build.real("highest", *cell.clip, x)});
    }
    return activate(build, role, cell.activations.at(which), x);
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

Value* withPeephole(const Builder& build, const std::string& role, Value* x, Value* peephole, Value* c)
{
    if (peephole->isNone())
        return x;
    return build.add(role + "_with_peephole", "add", {x, build.add(role + "_peep", "mul", {peephole, c})});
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
        return {gate(body, "h_next", cell, 0, linear(body, "preactivation", state[0], cell.hiddenWeights, fromInput))};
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
        const Values fromInput = body.split(linear(body, "from_input", x, cell.inputWeights, biases[0]), 1,
                                            {"update_from_input", "reset_from_input", "candidate_from_input"});
        const Values fromHidden = cell.isLinearBeforeReset
                                      ? body.split(linear(body, "from_hidden", h, cell.hiddenWeights, biases[1]), 1,
                                                   {"update_from_hidden", "reset_from_hidden", "candidate_from_hidden"})
                                      : Values{linear(body, "update_from_hidden", h, weights[0], hiddenBiases[0]),
                                               linear(body, "reset_from_hidden", h, weights[1], hiddenBiases[1])};
        Value* update =
            gate(body, "update_gate", cell, 0, body.add("update_sum", "add", {fromInput[0], fromHidden[0]}));
        Value* reset = gate(body, "reset_gate", cell, 0, body.add("reset_sum", "add", {fromInput[1], fromHidden[1]}));
        Value* recalled = cell.isLinearBeforeReset ? body.add("recalled", "mul", {reset, fromHidden[2]})
                                                   : linear(body, "recalled", body.add("h_reset", "mul", {reset, h}),
                                                            weights[2], hiddenBiases[2]);
        Value* candidate = gate(body, "candidate", cell, 1, body.add("candidate_sum", "add", {fromInput[2], recalled}));
        Value* kept = body.add("kept", "mul", {update, body.add("difference", "sub", {h, candidate})});
        return {body.add("h_next", "add", {candidate, kept})};
    };
}

CellStep lstmStep(const Builder& outside, const Cell& cell)
{
    Value* bias = summedBias(outside, cell);
    const Values peepholes =
        splitOptional(outside, cell.peepholes, {"input_peephole", "output_peephole", "forget_peephole"});
    return [=](const Builder& body, Value* x, const Values& state) -> Values {
        Value* c = state[1];
        Value* fromInput = linear(body, "from_input", x, cell.inputWeights, bias);
        const Values sums = body.split(linear(body, "gates", state[0], cell.hiddenWeights, fromInput), 1,
                                       {"input_sum", "output_sum", "forget_sum", "candidate_sum"});
        Value* input = gate(body, "input_gate", cell, 0, withPeephole(body, "input", sums[0], peepholes[0], c));
        Value* forget = cell.couplesInputAndForget ? body.add("forget_gate", "sub", {body.real("one", 1, input), input})
                                                   : gate(body, "forget_gate", cell, 0,
                                                          withPeephole(body, "forget", sums[2], peepholes[2], c));
        Value* candidate = gate(body, "candidate", cell, 1, sums[3]);
        Value* kept = body.add("kept", "mul", {forget, c});
        Value* nextC = body.add("c_next", "add", {kept, body.add("written", "mul", {input, candidate})});
        Value* output = gate(body, "output_gate", cell, 0, withPeephole(body, "output", sums[1], peepholes[1], nextC));
        return {body.add("h_next", "mul", {output, activate(body, "c_squashed", cell.activations.at(2), nextC)}),
                nextC};
    };
}

} // namespace backstep::onnx
