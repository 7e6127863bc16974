#pragma once

#include "core/project/Project.h"
#include "core/project/Training.h"
#include "core/train/Tree.h"

namespace backstep {

/// A glob that matches a module covers all inside it.
bool coversKeyPath(const std::string& glob, const std::string& keyPath);

/// The project's parameters by key path. Those that the graph or the options freeze are read-only, and so are
/// integers. Fails on a glob that matches nothing.
Tree parameterTreeOf(const Project& project, const TrainingOptions& options = {});

/// The project with these tensors stored in its graph.
Project withWeights(Project project, const NamedTensors& weights);

} // namespace backstep
