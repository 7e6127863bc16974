#pragma once

#include "core/ir/Graph.h"

#include <filesystem>

namespace backstep {

struct LoadedParameters {
    /// By the names of the graph's parameters, in their dtypes.
    NamedTensors tensors;
    /// Which parameters the file lacks, and which of its tensors the model has no place for.
    std::vector<std::string> notices;
    /// The weights that the file lacks, of those that the model trains.
    std::vector<std::string> missingWeights;
    /// A parameter that the file lacks, and an unused key of its size, which is most likely it under another name.
    std::map<std::string, std::string> lookalikes;
};

/// Matches the tensors of a state dict (.pt, .safetensors, .npz, or shards) to the graph's parameters by key path. In a
/// checkpoint, or under a prefix such as "module.", it finds the part that fits best; "FILE:KEY" chooses one.
/// Fails, listing them, if shapes differ, and if nothing fits.
LoadedParameters readParameters(const Graph& graph, const std::filesystem::path& file);

} // namespace backstep
