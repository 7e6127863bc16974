#pragma once

#include "core/jit/Schedule.h"

namespace backstep {

/// Makes one kernel of a reduction or a product and the map that follows it over its result.
void fuseEpilogues(Schedule& schedule);

} // namespace backstep
