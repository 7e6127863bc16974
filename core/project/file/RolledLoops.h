#pragma once

#include "core/project/Project.h"

namespace backstep {

/// `openProject` for looking at a model: the loops that its exporter has unrolled are loops again.
Project openWithLoopsRolled(const std::string& pathOrExample, const std::string& method = {});
/// If the loss is a value of one trip of such a loop, adds the nodes that bring it out.
void bringLossOutOfLoops(Project& project);

} // namespace backstep
