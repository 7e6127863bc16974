#pragma once

#include "core/debug/curves/Crossing.h"
#include "core/debug/curves/Summarizer.h"
#include "core/debug/curves/Trends.h"
#include "core/runtime/history/Run.h"

namespace backstep {

/// Records the norms of carried and watched values, and of their gradients, the first time that a
/// machine passes them. The device computes them, and they are read back in batches.
class Recorder : public Observer {
public:
    using SampleHandler = std::function<void(ValueId, Pass, const Series::Sample&)>;

    Recorder(const Engine& engine, const std::set<ValueId>& watches, bool watchesEverything, SampleHandler handler);

    void adjust(const Machine& machine, Machine::Pace& pace) override;
    bool arrived(const Machine& machine) override;
    Position retract() override;

    /// Forgets a watched value, unless it is a carried one.
    void unwatch(ValueId value);
    /// Waits for the norms that the device is still computing.
    void flush();
    /// Free for others after a `flush`.
    Summarizer& summarizer() { return m_summarizer; }

    /// Everything up to this position is recorded. Recording goes on when a machine passes it.
    const Position& frontier() const { return m_frontier; }
    std::vector<Curves> curves() const;
    std::map<NodeId, std::int64_t> totalTrips() const;
    /// Of the carried values.
    const std::map<Slot, TrendTracker>& trends() const { return m_trends; }
    /// Where the run first entered a block, if it has.
    const std::optional<Position>& firstEntry(int block) const { return m_firstEntries[block]; }

private:
    struct Pending {
        Slot slot = 0;
        Pass pass = Pass::Forward;
        Series::Sample sample;
    };

    void keepGradientsOnShow(const Machine& machine, Machine::Pace& pace) const;
    void recordGaps(const Machine& machine, int first, int last);

    const Engine& m_engine;
    SampleHandler m_handler;
    bool m_watchesGradients;
    /// For each block, the slots to record, in order of definition.
    std::vector<std::vector<Slot>> m_recorded;
    std::vector<std::optional<Position>> m_firstEntries;
    std::map<Slot, Curves> m_curves;
    std::map<Slot, TrendTracker> m_trends;
    /// By control node.
    std::vector<std::int64_t> m_totalTrips;
    Summarizer m_summarizer;
    std::vector<Pending> m_pending;
    Position m_frontier;
    Position m_flushedFrontier;

    // These describe the machine's current advance.
    bool m_isNew = false;
    Crossing m_crossing;
};

/// How many trips the innermost loop around a machine had made before this one, over all its executions.
std::int64_t ordinalOf(const Machine& machine);

} // namespace backstep
