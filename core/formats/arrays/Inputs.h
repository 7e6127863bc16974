#pragma once

#include "core/formats/arrays/GivenValue.h"
#include "core/ir/Graph.h"

#include <filesystem>

namespace backstep {

struct InputRequest {
    /// Arrays, or the columns of a table, by name. A later file overrides an earlier one.
    std::vector<std::filesystem::path> files;
    /// NAME=VALUE, as `parseValue` reads it. These override the files.
    std::vector<std::string> assignments;
    std::uint64_t seed = 0;
    /// Given earlier, as a project's are. The files override these.
    NamedTensors saved;
    /// State dicts, as `readParameters` takes them. They override `saved`, and the rest overrides them.
    std::vector<std::filesystem::path> parameterFiles;
};

struct ResolvedInputs {
    /// One for each input of the graph, parameters too, in the graph's order.
    NamedTensors tensors;
    std::vector<std::string> notices;
};

/// What the user gave, else what the graph stores, else random numbers.
ResolvedInputs resolveInputs(const Graph& graph, const InputRequest& request);

/// Only what the user gave, in the graph's order.
ResolvedInputs givenInputs(const Graph& graph, const InputRequest& request);

} // namespace backstep
