#pragma once

#include "core/jit/Kernel.h"

namespace backstep::gpu {

/// An input or an output of one of a loop's maps.
struct MapPort {
    int step = 0;
    int index = 0;
};

/// An input that a thread need load only on its first trip.
struct KeptInput {
    MapPort input;
    DType dtype = DType::Float32;
    /// What wrote it on the trip before. Without one, it never changes.
    std::optional<MapPort> output;
};

/// Empty unless all of the loop's steps are maps, and whatever one writes at a row-major position is touched only
/// at that same position, by any step on any trip. Then a thread for each position needs no other thread.
std::optional<std::vector<KeptInput>> traceElementFlow(const LoopKernel& loop);

} // namespace backstep::gpu
