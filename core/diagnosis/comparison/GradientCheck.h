#pragma once

#include "core/ir/Graph.h"
#include "core/runtime/RunOptions.h"

namespace backstep {

/// How one input's gradient compares with central differences. A probe is one element or one random direction.
struct InputCheck {
    enum class Verdict : std::uint8_t { Agrees, Differs, Undecided };

    struct Mismatch {
        /// The element that was probed. It is empty for a probe along a random direction.
        std::optional<Dims> index;
        double gradient = 0;
        double difference = 0;
    };

    std::string name;
    int probes = 0;
    int agreed = 0;
    /// Probes that prove nothing: the differences do not settle on one value, or drown in rounding.
    int notSmooth = 0;
    int tooSmall = 0;
    /// The largest relative error of the probes that agreed.
    double error = 0;
    /// The first probe that disagreed.
    std::optional<Mismatch> mismatch;
    /// How far the given gradient is from the one in float64, relative to its norm.
    double rounding = 0;

    Verdict verdict() const;
};

/// Differentiates a float64 clone of `graph` on `host`, and compares that with central differences.
/// `inputs` has every input and parameter; `gradients` are those computed as the graph stands.
std::vector<InputCheck> checkGradients(const Graph& graph, const NamedTensors& inputs, const NamedTensors& gradients,
                                       const std::shared_ptr<Device>& host, const RunOptions& options);

bool anyDiffers(const std::vector<InputCheck>& checks);

} // namespace backstep
