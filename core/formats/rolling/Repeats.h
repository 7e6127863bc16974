#pragma once

#include "core/formats/rolling/Rolling.h"

namespace backstep::rolling {

/// The loops that an exporter has unrolled, as far as the nodes' source lines and structure tell them.
SourceLoops findRepeats(const Graph& graph);

} // namespace backstep::rolling
