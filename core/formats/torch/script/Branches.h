#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// A condition as a Bool, which is constant or has a Value.
Symbol truthOf(Context& context, const Symbol& value);
/// Runs one side if the condition is known, and otherwise both, in the blocks of an `if`.
void branch(Context& context, const Symbol& condition, const std::function<void()>& ifTrue,
            const std::function<void()>& ifFalse);

} // namespace backstep::script
