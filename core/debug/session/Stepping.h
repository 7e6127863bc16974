#pragma once

#include "core/debug/session/Session.h"
#include "core/runtime/history/Run.h"

namespace backstep {

/// Where steps end, and where the motions that need no running lead.
class Stepping {
public:
    Stepping(const Program& program, const std::set<NodeId>& skipped) : m_program(program), m_skipped(skipped) {}

    /// Whether a step shows this node in `pass`, or passes over it.
    bool shows(const Program::NodeInfo& node, Pass pass) const;
    /// Whether the machine is in no node that steps pass over.
    bool isInShownBlock(const Machine& machine) const;
    bool endsStep(const Machine& machine) const;

    /// An earlier position with none between that ends a step. The machine is not at the start.
    Position earlier(const Machine& machine, bool entersBlocks) const;
    /// Just out of the present block's node, or the end of the pass.
    Position outside(const Machine& machine, Direction direction) const;
    /// The same gap one trip on, or just out of the loop. Empty outside loops.
    std::optional<Position> otherTrip(const Machine& machine, Direction direction) const;

private:
    bool endsStepAt(const Program::BlockInfo& block, Pass pass, int gap) const;
    Position beforeBlock(const Machine& machine) const;

    const Program& m_program;
    const std::set<NodeId>& m_skipped;
};

/// Stops a machine at the end of one step, into blocks or over them.
class StepObserver : public Observer {
public:
    StepObserver(const Stepping& stepping, const Machine& origin, bool entersBlocks);

    void adjust(const Machine& machine, Machine::Pace& pace) override;
    bool arrived(const Machine& machine) override;

private:
    const Stepping& m_stepping;
    bool m_entersBlocks;
    int m_deepest;
};

} // namespace backstep
