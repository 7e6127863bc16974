#pragma once

#include "core/ir/Graph.h"

#include <filesystem>

namespace backstep {

/// The arrays of a file, matched to a model's inputs.
struct Batch {
    /// By the names of inputs and parameters, and otherwise as the file has them.
    NamedTensors tensors;
    /// The names of what no input takes.
    std::vector<std::string> strangers;
    std::vector<std::string> notices;
};

/// An array goes to the input of its name. Failing that, it goes by its key path, as `batch.x` does to `batch_x` or to
/// `x`, and the items of a tuple go by their order. `isLacking` says which inputs have neither a value nor a default:
/// only those take an array whose name merely ends like theirs, or has no name.
/// Fails, naming the file, if an input's entry is no tensor.
Batch readBatch(const std::filesystem::path& path, const Graph& graph,
                const std::function<bool(const Value&)>& isLacking);

} // namespace backstep
