#pragma once

#include "core/jit/Schedule.h"
#include "core/primitives/Trace.h"

namespace backstep {

/// Drops what `results` and `expectations` do not need, turns views into strides, and fuses
/// neighbouring elementwise work, with the reduction that ends it.
Schedule schedule(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations);

/// Also simplifies the trace, and gives reductions and products their epilogues.
Schedule fastSchedule(prim::Trace& trace, ArrayRef<int> results);

} // namespace backstep
