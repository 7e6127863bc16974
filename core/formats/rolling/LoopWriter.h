#pragma once

#include "core/formats/rolling/Dataflow.h"

namespace backstep::rolling {

/// Appends the `while` to `before`, with what it starts from, and to `after` what hands its results to later nodes.
/// The first node of each statement moves into the body, and the others are killed.
void writeLoop(const SourceLoops::Loop& loop, std::int64_t tripCount, const std::vector<Statement>& body,
               const Dataflow& flow, Rewrite& rewrite, Sequence& before, Sequence& after);

} // namespace backstep::rolling
