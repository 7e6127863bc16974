#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

/// The operator that gives birth to a NaN is often innocent. This follows its offending operand back, until it has a
/// cause that a person can act on. It is empty where there is nothing to add. It moves the debuggee.
std::vector<Cause> chainOfCauses(Examination& examination, const Finding& finding);

} // namespace backstep
