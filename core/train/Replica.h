#pragma once

#include "core/runtime/Engine.h"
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

        bool isFinite() const;
    };

    /// `options.withRespectTo` names the trained parameters, and `constants` are all that no step gives.
    Replica(const std::shared_ptr<const Program>& program, const RunOptions& options,
            const std::shared_ptr<Device>& device, const NamedTensors& constants);

    Result run(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed);
    /// Runs one node at a time, and gives the first after which `isDone`, or null.
    const Node* runUntil(const NamedTensors& weights, const NamedTensors& batch, std::uint64_t seed,
                         const std::function<bool()>& isDone);

private:
    NamedTensors inputsOf(const NamedTensors& weights, const NamedTensors& batch) const;

    Engine m_engine;
    /// On the device.
    NamedTensors m_constants;
};

} // namespace backstep
