#pragma once

#include "core/jit/JitFunction.h"
#include "core/project/Training.h"
#include "core/train/Tree.h"

namespace backstep {

/// SGD, Adam and AdamW on a device, with PyTorch's formulas and defaults. For a parameter in half precision it
/// works in float32, since a small update would be lost, and Adam's epsilon is 0 in float16.
class Optimizer {
public:
    /// `optimizerState` is that of an earlier one, or empty. Fails if it does not fit the parameters.
    Optimizer(const TrainingOptions& options, const Tree& parameters, const NamedTensors& optimizerState,
              Device& device);

    /// The gradients, in the order of the parameters, are multiplied by `scale`. As in PyTorch, a parameter
    /// whose gradient is absent is left alone, and so are its moments. A failure changes nothing.
    void update(Tree& parameters, ArrayRef<Tensor> gradients, double scale, double rate);
    /// On the host.
    NamedTensors savedState() const;

private:
    struct State {
        std::string keyPath;
        std::int64_t steps = 0;
        /// In the order of `m_slotNames`.
        std::vector<Tensor> moments;
        /// A parameter in half precision is the rounding of this float32 weight, which gets the updates.
        Tensor master;
    };

    Device& m_device;
    std::vector<std::string_view> m_slotNames;
    double m_weightDecay;
    std::vector<State> m_states;
    /// One for each parameter, as their shapes differ.
    std::vector<JitFunction> m_rules;
};

} // namespace backstep
