#pragma once

#include "core/formats/arrays/GivenValue.h"
#include "core/ir/Graph.h"

#include <filesystem>
#include <set>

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
    /// The inputs whose stored tensors are only examples. Beside a file of inputs, they have no default.
    std::set<ValueId> examples;
    /// Whether `files` may leave out an input that has no default, since more is to come.
    bool isPartial = false;
    /// Whether `parameterFiles` may leave out weights, which then stay as the model has them.
    bool keepsMissingWeights = false;
};

struct ResolvedInputs {
    /// One for each input of the graph, parameters too, in the graph's order.
    NamedTensors tensors;
    std::vector<std::string> notices;
    /// The inputs that got random numbers.
    std::vector<std::string> madeUp;
};

/// What the user gave, else what the graph stores, else random numbers. Nothing is made up beside a file of inputs:
/// if that leaves an input out, both functions fail.
ResolvedInputs resolveInputs(const Graph& graph, const InputRequest& request);

/// Only what the user gave, in the graph's order.
ResolvedInputs givenInputs(const Graph& graph, const InputRequest& request);

[[noreturn]] void failForLeftOut(std::string_view source, const std::vector<std::string>& inputs);

} // namespace backstep
