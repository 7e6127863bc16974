#pragma once

#include "core/base/Fault.h"
#include "core/runtime/Interrupted.h"
#include "core/runtime/history/History.h"

namespace backstep {

/// Follows a machine as a Run drives it.
class Observer {
public:
    virtual ~Observer() = default;

    /// Before each advance: may shorten it.
    virtual void adjust(const Machine& machine, Machine::Pace& pace) = 0;
    /// After each advance. False stops the machine there.
    virtual bool arrived(const Machine& machine) = 0;
    /// The run has failed, and advances since the last `Device::checkFaults` may have computed nonsense.
    /// Gives the position from which it wants to follow the machine again.
    virtual Position retract() { return Position::end(); }
};

/// Keeps the next advance from passing `stop`.
void stopAt(const Machine& machine, const Position& stop, Machine::Pace& pace);
/// Keeps the next advance to one node.
void stopAfterOneNode(const Machine& machine, Machine::Pace& pace);

/// One execution of a program for given inputs. It takes machines to any position of it: onward by
/// running, and back by restoring a checkpoint and running. The backward pass gets what the tape no
/// longer holds in the same way.
class Run : private Tape {
public:
    /// Why the run has nothing after a position.
    struct Failure {
        Position position;
        const Node* node = nullptr;
        /// Names the node and the trips.
        std::string message;
        bool isRunaway = false;
        /// The reason alone, if the node's operands are to blame.
        std::optional<Fault> fault;
    };

    /// A value replaced on reaching a position of the forward pass.
    struct Edit {
        Position position;
        Slot slot = 0;
        Tensor tensor;
        /// What it replaced, which the backward pass gets back on crossing the same gap.
        Datum replaced;
    };

    /// `edits` are in order of position.
    Run(Engine& engine, std::vector<Datum> inputs, std::vector<Edit> edits = {});

    /// A machine before the first node.
    const Machine& start() const { return m_start; }
    /// Restores a checkpoint, if `machine` is after `target` or one is nearer to it.
    void approach(Machine& machine, const Position& target) const;
    /// Runs on to the first position that is not before `target`. False if the observer or a failure stops it earlier.
    bool drive(Machine& machine, const Position& target, Observer* observer = nullptr);
    bool seek(Machine& machine, const Position& target);

    /// Set once the run has met it.
    const std::optional<Failure>& failure() const { return m_failure; }
    const std::vector<Edit>& edits() const { return m_edits; }
    const History& history() const { return m_history; }
    /// Frees the checkpoints and the tape. They are made again as they are needed.
    void forgetHistory();
    /// The last checkpoint for which `isEarly` holds, as it must up to some point; else the start.
    Machine lastCheckpoint(const std::function<bool(const Machine&)>& isEarly) const;

    /// Called between advances. What it throws leaves machines fit to go on.
    void setPoll(std::function<void()> poll) { m_poll = std::move(poll); }

private:
    /// How far a machine was from its goal at the last checkpoint.
    struct Spacing;

    void record(std::int64_t number, Activation activation) override;
    const Activation& recall(std::int64_t number) override;

    /// Null if there is none but the start.
    const Checkpoint* checkpointBy(const Position& position) const;
    void restore(Machine& machine, const Checkpoint* checkpoint) const;
    void step(Machine& machine, Machine::Pace pace);
    void applyEdits(Machine& machine);
    void revertEdits(Machine& machine);
    void offerCheckpoint(const Machine& machine, Spacing& spacing, int depth, std::int64_t distance);
    void replayTo(Machine& machine, const Position& position);
    void locateFailure(Machine& machine, const Error& error);

    Engine& m_engine;
    std::vector<Edit> m_edits;
    Machine m_start;
    History m_history;
    std::optional<Failure> m_failure;
    std::function<void()> m_poll;
    /// All before it is known to run without a fault.
    Position m_verified;
    std::int64_t m_workSinceCheckpoint = 0;
    Checkpoints::Cost m_lastCost;
    /// The pass, and the node of the root block, in which a machine was last seen inside a loop.
    std::pair<Pass, int> m_lastFrame{Pass::Forward, -1};
    std::int64_t m_checkpointSpacing;
};

/// To the outputs or, if the engine differentiates, to the end of the backward pass. A failure is an Error.
Machine runThrough(Engine& engine, const NamedTensors& inputs);

} // namespace backstep
