#pragma once

#include "core/debug/diagnosis/Diagnosis.h"
#include "core/debug/session/Debuggee.h"

namespace backstep {

/// Adds the parameters that get no gradient, or only zeros, by the graph's structure. The debuggee is at its end.
void findDisconnections(Debuggee& debuggee, Diagnosis& diagnosis);

} // namespace backstep
