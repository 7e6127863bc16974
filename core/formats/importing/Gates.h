#pragma once

#include "core/formats/importing/Builder.h"

#include <array>
#include <functional>

/// The gates of LSTM and GRU cells. Each format multiplies by the weights in its own way, and the rest of a step is
/// built here, so that its values have the same names in every format.
namespace backstep::importing {

/// The conventions order the gates differently, both in the weights and in a step. TensorFlow's is for an LSTM.
enum class GateOrder : std::uint8_t { Onnx, PyTorch, TensorFlow };

struct Gates {
    /// Appends an activation of `x`, and names its result `role`.
    using Activation = std::function<Value*(const Builder& build, const std::string& role, Value* x)>;
    /// One that is a single operator.
    static Activation plain(std::string_view op);

    GateOrder order = GateOrder::PyTorch;
    Activation ofGates = plain("sigmoid");
    Activation ofCandidate = plain("tanh");

    // The rest is for an LSTM.
    Activation ofCellState = plain("tanh");
    /// The weights by which the input, output and forget gates see the cell state, or null.
    std::array<Value*, 3> peepholes{};
    bool couplesInputAndForget = false;
    /// If it is set, the next cell state passes through it before anything reads it.
    std::function<Value*(const Builder& build, Value* c)> limitCellState{};
};

/// From the sums of all four gates, side by side along `axis`, to the next h and c.
Values lstmUpdate(const Builder& build, const Gates& gates, Value* sums, std::int64_t axis, Value* c);

/// Cuts a GRU's product along `axis` into its update, reset and candidate parts, whose names end in `suffix`.
Values splitGruProduct(const Builder& build, GateOrder order, Value* product, std::int64_t axis,
                       const std::string& suffix);
/// From those parts to the next h. Where the reset gate acts before the weights do, `fromHidden` lacks its last part,
/// and `weigh` gives it for the state that has been reset.
Value* gruUpdate(const Builder& build, const Gates& gates, const Values& fromInput, const Values& fromHidden, Value* h,
                 const std::function<Value*(Value*)>& weigh = {});

} // namespace backstep::importing
