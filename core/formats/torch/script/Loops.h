#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// A loop statement, with the means to evaluate its parts any number of times.
struct LoopCode {
    const Statement& statement;
    std::function<Symbol()> evaluateCondition;
    std::function<void()> executeBody;
};

/// Builds a `while`, or unrolls the loop where no `while` can express it. `limit` may be None.
void executeLoop(Context& context, const LoopCode& code, Symbol limit);

} // namespace backstep::script
