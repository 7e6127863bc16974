#pragma once

#include "core/project/Project.h"

namespace backstep {

/// The project with all its arithmetic in `dtype`, which is float32 or float64, and with the same ids, names and
/// positions. A large weight and its gradient stay in float32 and are converted where they are read, so they cost no
/// more memory than before.
Project widenedTo(const Project& project, DType dtype);

} // namespace backstep
