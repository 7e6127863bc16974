#include "core/debug/CarryOver.h"

namespace backstep {

void carryOverMarks(const Session& from, Session& to)
{
    for (const auto& [number, breakpoint] : from.breakpoints()) {
        // Numbers are handed out in order, so those of deleted breakpoints have to be used up.
        for (int given = to.addBreakpoint(breakpoint); given < number; given = to.addBreakpoint(breakpoint))
            to.removeBreakpoint(given);
    }
    for (const ValueId value : from.watches())
        to.watch(value);
}

void carryOverHistory(const Session& from, Session& to)
{
    for (const WhatIf& whatIf : from.whatIfs()) {
        if (to.seek(whatIf.position).reason == StopReason::Interrupted)
            return;
        if (to.position() == whatIf.position)
            to.set(whatIf.value, whatIf.tensor);
    }
    if (from.position() != to.position())
        to.seek(from.position());
}

} // namespace backstep
