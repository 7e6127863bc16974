#pragma once

#include "core/debug/Debuggee.h"
#include "core/debug/Diagnosis.h"

namespace backstep {

/// Adds the parameters that get no gradient, or only zeros, by the graph's structure. The debuggee is at its end.
void findDisconnections(Debuggee& debuggee, Diagnosis& diagnosis);

} // namespace backstep
