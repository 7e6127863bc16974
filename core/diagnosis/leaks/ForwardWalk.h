#pragma once

#include "core/runtime/history/Run.h"

namespace backstep {

/// Takes a machine through the forward pass one node at a time, for an analysis that keeps something beside each value.
class ForwardWalk : private Observer {
public:
    /// From the start to the gap `end` of the root block, or until it `isOver`.
    void walk(Run& run, int end);

protected:
    /// A node on tensors or on lists has just run.
    virtual void ran(const Machine& machine, const Program::NodeInfo& node) = 0;
    /// Values have just entered or left a block of `frame`, position by position.
    virtual void handedOver(const Machine& machine, const Program::NodeInfo& frame, const std::vector<Slot>& from,
                            const std::vector<Slot>& to) = 0;
    virtual bool isOver() const { return false; }

private:
    void adjust(const Machine& machine, Machine::Pace& pace) override;
    bool arrived(const Machine& machine) override;

    // These describe where the machine's current advance began.
    const Program::BlockInfo* m_block = nullptr;
    const Program::NodeInfo* m_node = nullptr;
};

} // namespace backstep
