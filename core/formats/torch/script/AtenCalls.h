#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// Calls the ATen table, and records on the heap what the call has changed and which results share memory.
/// Throws Raised after `RaiseException`.
Symbol callAten(Context& context, const aten::Invocation& call);
/// The `count` elements of a tuple or a list.
Symbols unpackSequence(Context& context, const Symbol& sequence, int count);

} // namespace backstep::script
