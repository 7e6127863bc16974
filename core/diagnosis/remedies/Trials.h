#pragma once

#include "core/diagnosis/Examination.h"

namespace backstep {

/// Runs the candidate edits of the first few findings on copies of the model, and gives each finding the best that
/// mends it. Where edits could not be tried, the finding's `remedy` says so.
void tryRemedies(Examination& examination);

} // namespace backstep
