#pragma once

#include "core/debug/curves/Recorder.h"

namespace backstep {

/// What is to be run and recorded. Changing any of it means a new Debuggee.
struct Setup {
    NamedTensors inputs;
    std::vector<Run::Edit> edits;
    std::set<ValueId> watches;
    bool watchesEverything = false;
    Recorder::SampleHandler sampleHandler;
    std::function<void()> poll;
};

/// A run, the one machine that shows it, and what has been recorded of it.
class Debuggee {
public:
    Debuggee(Engine& engine, const Setup& setup);

    Engine& engine() const { return m_machine.engine(); }
    const Program& program() const { return engine().program(); }
    Run& run() { return m_run; }
    const Machine& machine() const { return m_machine; }
    const Position& position() const { return m_machine.position(); }
    Recorder& recorder() { return *m_recorder; }

    /// Runs on towards `target`, with `observer` seeing each advance once. As `Run::drive`.
    bool runOn(const Position& target, Observer* observer = nullptr);
    bool seek(const Position& target);
    /// To the last checkpoint before `end`, or to the start.
    void rewindBefore(const Position& end);
    /// At the end of the run, frees all that can be computed again but the outputs and the inputs' gradients.
    void keepOnlyResults();
    /// Records all up to the frontier again, for other watches.
    void recordAgain(const Setup& setup);

    /// Whether the machine is in the block of `slot`, or in the backward block that can read it.
    bool isInScope(Slot slot) const;
    /// In scope, and computed.
    bool isAvailable(Slot slot) const;
    /// On the device, with its elements: what the machine has let go is computed again.
    Datum value(Slot slot);
    Datum gradient(Slot slot);
    /// What it was at an earlier position, just after its node. The machine stays where it is.
    Datum valueAt(Slot slot, const Position& definition) { return scratchAt(definition).value(slot); }
    /// The gap `index` of the block of `slot`, which is in scope, on the present trips.
    Position gap(Slot slot, int index, Pass pass) const;

    /// For each datum, over all its float elements; empty where it has none.
    std::vector<std::optional<Summary>> summarize(const std::vector<Datum>& data);

private:
    const Machine& scratchAt(const Position& position);

    Run m_run;
    Machine m_machine;
    std::optional<Machine> m_scratch;
    std::unique_ptr<Recorder> m_recorder;
};

} // namespace backstep
