#pragma once

#include "core/runtime/machine/Engine.h"
#include "core/train/Tree.h"

namespace backstep {

/// Differentiates a model on one device, with gradients that stay there.
class Replica {
public:
    struct Result {
        double loss = 0;
        /// In the order of the trained parameters. Undefined where none arrived.
        std::vector<Tensor> gradients;
        /// One for each that is defined.
        std::vector<Summary> summaries;
        /// The values of `fetched`, on the host.
        std::vector<Tensor> fetched;

        bool isFinite() const;
    };

    /// `options.withRespectTo` names the trained parameters, and `constants` are all that no step gives.
    Replica(const std::shared_ptr<const Program>& program, const RunOptions& options,
            const std::shared_ptr<Device>& device, const NamedTensors& constants,
            std::vector<const Value*> fetched = {});

    /// For the runs that follow. Names that are not among the constants are ignored.
    void replaceConstants(const NamedTensors& tensors);
    Result run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed);
    /// Runs one node at a time, and gives the first after which `isDone`, or null.
    const Node* runUntil(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed,
                         const std::function<bool()>& isDone);

private:
    NamedTensors inputsOf(const NamedTensors& weights, const NamedTensors& batch) const;

    Engine m_engine;
    /// On the device.
    NamedTensors m_constants;
    /// Outputs of the graph.
    std::vector<const Value*> m_fetched;
};

} // namespace backstep
