#pragma once

#include "core/debug/session/Session.h"

namespace backstep {

/// Gives a breakpoint a condition such as `norm(grad(h)) > 1e3`, and the pass that it applies to.
/// Empty text removes it. Fails on bad syntax or an unknown name.
void setCondition(Breakpoint& breakpoint, const Graph& graph, std::string_view text);

} // namespace backstep
