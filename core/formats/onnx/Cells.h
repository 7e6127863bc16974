#pragma once

#include "core/formats/onnx/Source.h"

/// One step of each recurrent operator.
namespace backstep::onnx {

struct Activation {
    /// As ONNX spells it, in lower case.
    std::string name;
    std::optional<double> alpha;
    std::optional<double> beta;
};

/// One direction of an LSTM, GRU or RNN.
struct Cell {
    // The direction's part of the operands. The last two may be `Graph::none`.
    Value* inputWeights = nullptr;
    Value* hiddenWeights = nullptr;
    Value* biases = nullptr;
    Value* peepholes = nullptr;

    std::vector<Activation> activations;
    std::optional<double> clip;
    bool couplesInputAndForget = false;
    bool isLinearBeforeReset = false;
};

/// Appends a step to a loop's body: from the input and the state (h, and an LSTM's c) to the next state.
using CellStep = std::function<Values(const Builder& body, Value* x, const Values& state)>;

// Each prepares the weights `outside` the loop.
CellStep rnnStep(const Builder& outside, const Cell& cell);
CellStep gruStep(const Builder& outside, const Cell& cell);
CellStep lstmStep(const Builder& outside, const Cell& cell);

/// For all directions, each with its share of `activation_alpha` and `activation_beta`.
std::vector<Activation> takeActivations(Source& source, const std::vector<std::string>& defaults, int directionCount);

} // namespace backstep::onnx
