#pragma once

#include "core/project/Project.h"

/// Training in the float mode that a project's device names.
namespace backstep {

/// The project with its weights in the type in which they are trained. That is float32 for half precision, where the
/// weights are their own master copy.
Project withWeightsInTrainedType(Project project);

/// What a step runs in place of `graph`, whose inputs are like `samples`.
std::shared_ptr<const Graph> graphInFloatMode(const Project& project, std::shared_ptr<const Graph> graph,
                                              const NamedTensors& samples, std::vector<std::string>& notices);

/// Takes the suffixes off the names of the replicas' devices, and gives the project that float mode.
void adoptFloatMode(std::vector<std::string>& devices, Project& project);

} // namespace backstep
