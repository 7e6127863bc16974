#pragma once

#include "core/debug/Session.h"

namespace backstep {

// Both sessions are of the same graph, and `to` is new.

/// Copies the breakpoints, under their numbers, and the watches.
void carryOverMarks(const Session& from, Session& to);
/// Makes the same what-ifs and goes to the same position, as far as the run of `to` has them and is not interrupted.
void carryOverHistory(const Session& from, Session& to);

} // namespace backstep
