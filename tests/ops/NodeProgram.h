#pragma once

#include "core/runtime/Executable.h"
#include "tests/ops/Cases.h"

namespace backstep::test {

/// As `arriving_gradient` in case.py. Undefined for an output that holds no floats.
Tensor arrivingGradient(const Tensor& output, double factor);
/// Appends the real products whose sum gives `output` the gradient `weights`.
Value* weightedTerm(Block& block, Value* output, const Tensor& weights);

/// A case's operator as a graph of one node, which may be run on other inputs than the case's.
class NodeProgram {
public:
    struct Options {
        Precision precision = Precision::Exact;
        /// Makes the case's integer and bool inputs `constant` nodes, as they are in most files.
        bool hasLiterals = false;
        std::uint64_t seed = 0;
    };

    NodeProgram(const OperatorCase& use, const std::shared_ptr<Device>& device, Options options);

    Tensors run(const Tensors& inputs);
    /// The sum of the float outputs, each element weighted by the gradient that arrives at it.
    double loss(const Tensors& inputs);
    /// Of `loss`, by input. Undefined where an input is no float, or no output is.
    Tensors differentiate(const Tensors& inputs);

private:
    NamedTensors named(const Tensors& inputs) const;

    bool m_hasLiterals;
    /// By output. Undefined for those that are no floats.
    Tensors m_arriving;
    Executable m_forward;
    std::optional<Executable> m_backward;
};

} // namespace backstep::test
