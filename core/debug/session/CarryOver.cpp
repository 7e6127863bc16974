#include "core/debug/session/CarryOver.h"

#include "core/debug/session/SessionInternals.h"

namespace backstep {

void SessionBackup::restore(Session& to) const
{
    for (const auto& [number, breakpoint] : breakpoints) {
        // Numbers are handed out in order, so those of deleted breakpoints have to be used up.
        for (int given = to.addBreakpoint(breakpoint); given < number; given = to.addBreakpoint(breakpoint))
            to.removeBreakpoint(given);
    }
    for (const ValueId value : watches)
        to.watch(value);
    if (whatIfs.empty())
        return;
    to.internals().whatIfs = whatIfs;
    to.restart();
}

void carryOverMarks(const Session& from, Session& to)
{
    SessionBackup{from.breakpoints(), from.watches()}.restore(to);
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
