#pragma once

#include "core/debug/session/Debuggee.h"

#include <deque>

namespace backstep {

/// What one pass through a block leaves behind, in either direction: all its values, and going backwards their complete
/// gradients. A tensor may have been let go.
class Passage {
public:
    static constexpr std::int64_t holdsEverything = std::numeric_limits<std::int64_t>::max();

    /// Of the block at `depth` that `machine` is in. Tensors of over `largestHeld` bytes are let go.
    Passage(const Machine& machine, int depth, std::int64_t largestHeld = holdsEverything);

    const Program::BlockInfo& block() const { return *m_block; }
    /// A value of the block, or one that it reads from outside.
    const Datum& value(Slot slot) const;
    const Datum& gradient(Slot slot) const { return m_gradients[slot - m_block->firstSlot]; }
    const Execution& execution(const Program::NodeInfo& frame) const;
    /// As `listPosition`.
    std::int64_t listPlace(const Program::NodeInfo& node) const { return m_listPlaces.at(&node); }
    std::int64_t bytes() const { return m_bytes; }

private:
    Datum hold(const Datum& datum, std::int64_t largestHeld);

    const Engine* m_engine;
    const Program::BlockInfo* m_block;
    std::vector<Datum> m_values;
    std::vector<Datum> m_gradients;
    std::map<Slot, Datum> m_captured;
    std::vector<Execution> m_executions;
    std::map<const Program::NodeInfo*, std::int64_t> m_listPlaces;
    std::int64_t m_bytes = 0;
};

/// The past of a debuggee, for a sweep that goes back in time. It replays from a checkpoint, keeps the passages that it
/// meets within a share of the memory budget, and hands them out latest first. So a sweep costs about one more run.
/// The debuggee stays where it is.
class Passages {
public:
    explicit Passages(Debuggee& debuggee);

    Debuggee& debuggee() const { return m_debuggee; }

    /// `edge` is the gap at which the pass ends. One that the debuggee is still in is given as far as it has got.
    Passage endingAt(const Position& edge);
    /// The what-if that a node at the gap `reader` sees in place of a value, or null.
    const Run::Edit* editSeenAt(Slot slot, Position reader) const;
    /// A tensor of `passage`, as a node at the gap `reader` sees it.
    Tensor valueSeenAt(const Passage& passage, Slot slot, const Position& reader) const;

    // These run the model again. `inside` gives the trips.
    Tensor recomputeValue(Slot slot, const Position& inside);
    Tensor recomputeGradient(Slot slot, const Position& inside);
    /// `visit` sees the machine after each advance from the checkpoint.
    Machine machineAt(const Position& position, const std::function<void(const Machine&)>& visit = {});

private:
    void keepIfAtEdge(const Machine& machine);
    bool isInProgress(const Position& edge) const;

    Debuggee& m_debuggee;
    const Program& m_program;
    std::int64_t m_budget;
    /// In order of time.
    std::deque<std::pair<Position, Passage>> m_window;
    std::int64_t m_bytes = 0;
    /// The work of the replay so far, and what it was when each enclosing pass began.
    std::int64_t m_work = 0;
    std::vector<std::optional<std::int64_t>> m_workAtEntry;
};

} // namespace backstep
