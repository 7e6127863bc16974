#pragma once

#include "core/project/Project.h"

namespace backstep {

/// The arrays of a file, or the columns of a table, by the inputs of `project` that they are for.
NamedTensors readTrainingData(const std::string& file, const Project& project, std::vector<std::string>& notices);

/// Fails on an input that `data` leaves out, and that would get an example, random numbers, or the rest of a batch
/// that the project was saved with. `constants` are the inputs that are meant to be the same on every step.
void requireWholeBatches(const Project& project, const NamedTensors& data, const std::vector<std::string>& constants,
                         std::string_view source);
/// For training without data: fails if an input would get the example that the model was exported with.
void requireNoExamples(const Project& project);

/// "x, y", or "none".
std::string listOfInputs(const Graph& graph);

} // namespace backstep
