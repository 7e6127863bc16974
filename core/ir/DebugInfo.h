#pragma once

#include "core/ir/Graph.h"

namespace backstep {

/// One call on the stack of the source program. Nodes share the frames that they have in common.
struct StackFrame {
    std::string function;
    std::string file;
    int line = 0;
    /// Null for the outermost.
    std::shared_ptr<const StackFrame> caller;
};

/// What the debugger knows of the source program, beyond its nodes. It refers to nodes and values by id, so a clone
/// keeps it, and no run depends on it.
struct DebugInfo {};

} // namespace backstep
