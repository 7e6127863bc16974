#pragma once

#include "core/jit/Kernel.h"

namespace backstep {

/// Some outputs of a map, with the steps that they need.
struct MapPart {
    MapKernel kernel;
    /// For each of its bindings, which of the whole map's that is.
    std::vector<int> bindings;
};

/// A plan puts unrelated work of one size into one map. The rows of its parts may lie differently, as in a batch-major
/// tensor and a time-major one, so that each part needs a division of its own. Parts share only uniform values.
std::vector<MapPart> independentPartsOf(const MapKernel& map);

} // namespace backstep
