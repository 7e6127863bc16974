#pragma once

#include "core/debug/diagnosis/Diagnosis.h"
#include "core/debug/session/Debuggee.h"

namespace backstep {

/// Adds, for each loop, the carried gradient that explodes most and the one that vanishes most. It moves the debuggee.
void findTrends(Debuggee& debuggee, Diagnosis& diagnosis);

} // namespace backstep
