#pragma once

#include "core/debug/session/Session.h"

namespace backstep {

// Both sessions are of the same graph, and `to` is new.

/// Copies the breakpoints, under their numbers, and the watches.
void carryOverMarks(const Session& from, Session& to);
/// Makes the same what-ifs and goes to the same position, as far as the run of `to` has them and is not interrupted.
void carryOverHistory(const Session& from, Session& to);

/// What the user has put into a session, which can outlive it and its device.
struct SessionBackup {
    std::map<int, Breakpoint> breakpoints;
    std::set<ValueId> watches;
    std::vector<WhatIf> whatIfs;

    static SessionBackup of(const Session& session)
    {
        return {session.breakpoints(), session.watches(), session.whatIfs()};
    }
    /// `to` has the same inputs too, and stays at the start.
    void restore(Session& to) const;
};

} // namespace backstep
