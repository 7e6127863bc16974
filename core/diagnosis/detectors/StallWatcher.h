#pragma once

#include "core/debug/session/Debuggee.h"
#include "core/runtime/program/Counters.h"

namespace backstep {

/// Stops a machine in a loop that is bound to pass the trip limit, because a trip has changed nothing that its
/// predicate depends on. A counter may still change, if its bound lies beyond the limit.
class StallWatcher : public Observer {
public:
    explicit StallWatcher(Debuggee& debuggee);

    void adjust(const Machine& /*machine*/, Machine::Pace& /*pace*/) override {}
    bool arrived(const Machine& machine) override;

    /// Once it has stopped the machine, at the start of a body: the carried values that decide the predicate.
    const std::optional<std::vector<Slot>>& stalled() const { return m_stalled; }

private:
    struct Loop {
        std::vector<Slot> deciding;
        std::vector<CounterTest> counterTests;
        bool isRandom = false;
        /// What `deciding` held on the trip `earlierOrdinal`.
        std::vector<Datum> earlier;
        std::int64_t earlierOrdinal = -1;
    };

    bool countersOutlastLimit(const Loop& loop, const Machine& machine);

    Debuggee& m_debuggee;
    /// By the index of the loop's body.
    std::map<int, Loop> m_loops;
    std::optional<std::vector<Slot>> m_stalled;
};

} // namespace backstep
