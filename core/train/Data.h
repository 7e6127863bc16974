#pragma once

#include "core/project/Project.h"

namespace backstep {

/// The arrays of a file, or the columns of a table, by the inputs of `project` that they are for.
NamedTensors readTrainingData(const std::string& file, const Project& project, std::vector<std::string>& notices);

/// "x, y", or "none".
std::string listOfInputs(const Graph& graph);

} // namespace backstep
