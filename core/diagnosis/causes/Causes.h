#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

/// The operator that gives birth to a NaN or a spike is often innocent. For the first few of those findings, this
/// follows its offending operand back until it has a cause that a person can act on.
void findCauses(Examination& examination);

} // namespace backstep
