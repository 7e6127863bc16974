#pragma once

#include "core/formats/rolling/Rewrite.h"

namespace backstep::rolling {

/// One trip of a loop, with the loops inside it already rolled.
struct TripSequence {
    std::int64_t number = 0;
    Sequence nodes;
};

/// Appends one execution of `loop` to `sequence` as a `while`. If it cannot, it changes nothing and gives false.
bool rollExecution(const SourceLoops::Loop& loop, const std::vector<TripSequence>& trips, Rewrite& rewrite,
                   Sequence& sequence);

} // namespace backstep::rolling
