#pragma once

#include "core/project/Project.h"
#include "core/runtime/history/Run.h"

namespace backstep {

/// A run that goes onward a node at a time. It has the bits of a session, but keeps only what its gradient needs.
class NodeStepper : private Observer {
public:
    NodeStepper(const Project& project, std::shared_ptr<Device> device, Pass lastPass);

    const Machine& machine() const { return m_machine; }
    const Program& program() const { return m_engine.program(); }
    const Position& position() const { return m_machine.position(); }
    const std::optional<Run::Failure>& failure() const { return m_run.failure(); }
    bool hasEnded() const { return position() >= m_end || failure(); }
    /// Runs one node, or enters or leaves one block.
    void step() { m_run.drive(m_machine, m_end, this); }
    void runTo(const Position& target) { m_run.drive(m_machine, target); }

    /// A value or its gradient, on the host. Undefined for anything but a tensor with elements.
    Tensor fetch(Slot slot, Pass pass) const;

private:
    void adjust(const Machine& machine, Machine::Pace& pace) override { stopAfterOneNode(machine, pace); }
    bool arrived(const Machine& /*machine*/) override { return false; }

    Engine m_engine;
    Run m_run;
    Machine m_machine;
    Position m_end;
};

/// False for a frame, and for a node that only moves elements.
bool computesElements(const Node& node);

} // namespace backstep
