#pragma once

#include "core/formats/torch/recorded/Context.h"

namespace backstep::recorded {

/// Python code may keep any tensor and read it anywhere, so the blocks of `custom_gradient` nodes are first wired
/// without regard to scope. This mends every such wire:
///
/// - A forward block reads the node's inputs through its own.
/// - What is read from outside a forward block becomes one more result of its node.
/// - What a backward block reads of later nodes, or of another backward block, is computed again within it.
void bringValuesIntoScope(Context& context);

} // namespace backstep::recorded
