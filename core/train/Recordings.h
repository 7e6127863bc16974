#pragma once

#include "core/project/Project.h"

namespace backstep {

/// A recorded step as the program that it was one step of: it draws new random numbers, its gradients are without a
/// scaler's factor, and it stops where Python might have decided otherwise. Any other project stays as it is.
Project withRecordingMadeTrainable(Project project);

} // namespace backstep
