#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/debug/session/Session.h"

namespace backstep {

/// Finds the positions at which breakpoints hold, beside another observer if there is one.
class BreakpointObserver : public Observer {
public:
    struct Hit {
        Position position;
        int number = 0;
        /// Why its condition could not be judged, if so.
        std::string complaint;
    };

    BreakpointObserver(Session& session, Debuggee& debuggee, Observer* other = nullptr);

    bool hasBreakpoints() const { return m_hasBreakpoints; }
    /// For looking back: the machine goes on past hits, and those from `end` on do not count.
    void scanUntil(Position end) { m_scanEnd = std::move(end); }
    const std::optional<Hit>& lastHit() const { return m_lastHit; }

    void adjust(const Machine& machine, Machine::Pace& pace) override;
    bool arrived(const Machine& machine) override;

private:
    void add(int number, const Breakpoint& breakpoint, Pass pass);
    void addLine(int number, const Breakpoint& breakpoint, Pass pass);
    const std::vector<int>& numbersAt(const Machine& machine, int gap) const;
    bool holds(const Breakpoint& breakpoint, const Machine& machine);
    bool hasMadeNonFinite(const Program::NodeInfo& node, Pass pass);
    /// Of values or, for the backward pass, of gradients.
    bool areFinite(const std::vector<Slot>& slots, Pass pass);

    Session& m_session;
    Debuggee& m_debuggee;
    Observer* m_other;
    /// By local pass, block and gap.
    std::array<std::vector<std::vector<std::vector<int>>>, 2> m_numbers;
    bool m_hasBreakpoints = false;
    bool m_looksForNonFinite = false;
    /// The node of the advance in progress, unless a gradient that it reads was not finite.
    const Program::NodeInfo* m_suspect = nullptr;
    std::optional<Position> m_scanEnd;
    std::optional<Hit> m_lastHit;
};

} // namespace backstep
