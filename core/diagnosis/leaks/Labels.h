#pragma once

#include "core/diagnosis/search/NodeReplay.h"
#include "core/diagnosis/search/Passages.h"

/// A *label* is a float for each element of a tensor: 0, or the number of a position along an axis of an input. An
/// undefined one is all 0.
namespace backstep {

/// Takes labels across single nodes. An element gets the greatest label among those that it reads, except for what a
/// mask keeps out: a factor of exactly 0, the side that is not chosen, and an exponential that is 0.
class LabelSpreader {
public:
    explicit LabelSpreader(Debuggee& debuggee) : m_passages(debuggee), m_plans(debuggee.engine()) {}

    /// For a node on tensors that `machine` has just run. Takes a label for each input, and gives one for each result.
    std::vector<Tensor> spread(const Machine& machine, const Program::NodeInfo& node, std::vector<Tensor> labels);

private:
    Passages m_passages;
    ReplayPlans m_plans;
};

/// The labels of the `results` of the root block, on the host, if `input` has the host labels `start`. It costs one
/// forward pass.
std::vector<Tensor> labelsOfResults(Debuggee& debuggee, Slot input, const Tensor& start,
                                    const std::vector<Slot>& results);

} // namespace backstep
