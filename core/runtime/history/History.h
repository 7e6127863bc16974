#pragma once

#include "core/runtime/history/Checkpoints.h"

#include <deque>

namespace backstep {

/// What a run remembers, within its budget: checkpoints of both passes, and a stretch of the tape.
class History {
public:
    /// A run that only goes on needs no checkpoints of its backward pass.
    History(std::size_t budget, bool revisitsBackward);

    Checkpoints& checkpoints(Pass pass) { return pass == Pass::Forward ? m_forward : m_backward; }
    Checkpoints::Cost addCheckpoint(const Machine& machine);
    /// As `Checkpoints::last`, over both passes.
    const Checkpoint* lastCheckpoint(const std::function<bool(const Machine&)>& isEarly) const;

    /// Extends the stretch, or begins another. Its oldest end gives way, but never the newest activation.
    void record(std::int64_t number, Activation activation);
    /// Null if it is not held.
    const Activation* activation(std::int64_t number) const;
    /// How many activations fitted when some last had to give way; until then, no limit.
    std::int64_t tapeCapacity() const { return m_tapeCapacity; }
    bool tapeHasOverflowed() const { return m_tapeCapacity < unlimited; }

    void exempt(const Datum& datum);

    std::size_t bytes() const { return m_forward.bytes() + m_backward.bytes() + m_tapeLedger.bytes(); }
    std::size_t budget() const { return m_budget; }

private:
    static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

    void account(const Activation& activation, bool isAdded);
    void dropOldest();
    void trimTape();

    std::size_t m_budget;
    Checkpoints m_forward;
    Checkpoints m_backward;
    /// Few of the values of a trip are held by another.
    Ledger m_tapeLedger{4096};
    std::deque<Activation> m_tape;
    std::int64_t m_tapeFirst = 0;
    std::int64_t m_tapeCapacity = unlimited;
};

} // namespace backstep
