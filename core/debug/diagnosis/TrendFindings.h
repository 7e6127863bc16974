#pragma once

#include "core/debug/Debuggee.h"
#include "core/debug/Diagnosis.h"

namespace backstep {

/// Adds, for each loop, the carried gradient that explodes most and the one that vanishes most. It moves the debuggee.
void findTrends(Debuggee& debuggee, Diagnosis& diagnosis);

} // namespace backstep
