#pragma once

#include "core/project/Project.h"
#include "core/project/Training.h"

namespace backstep {

/// The project with the criterion, if there is one, as nodes of its graph: they compare what was its loss with a
/// new input, and their result is the loss and the first output.
Project withCriterion(Project project, const TrainingOptions& options);

} // namespace backstep
