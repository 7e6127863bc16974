#pragma once

#include "core/debug/diagnosis/Diagnosis.h"
#include "core/debug/session/Debuggee.h"

namespace backstep {

/// For a run that has stopped at a Fault: the origins of any NaN or Inf that led to it, and then the stop itself.
std::vector<Finding> describeFailure(Debuggee& debuggee, const Run::Failure& failure);

} // namespace backstep
