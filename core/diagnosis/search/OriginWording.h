#pragma once

#include "core/diagnosis/search/Autopsy.h"

namespace backstep {

/// Fills in the title, the cause, the mechanism, the element and the evidence of the finding for a birth or a
/// conversion.
void describeOrigin(const Graph& graph, Autopsy& autopsy, Finding& finding);

} // namespace backstep
