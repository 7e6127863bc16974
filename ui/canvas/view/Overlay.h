#pragma once

#include "ui/canvas/view/Stage.h"

namespace backstep::canvas {

/// Takes the state of a run, which is drawn over the graph and never changes its layout.
class Overlay {
public:
    explicit Overlay(Stage& stage) : m_stage(stage) {}

    /// Highlights the current node and keeps it in view. The snapshot is null when nothing runs.
    void setSnapshot(std::shared_ptr<const Snapshot> snapshot);
    void setBreakpoints(std::set<NodeId> nodes);
    /// Marks each of the nodes as faulty, with its finding's title as the reason.
    void setFindings(std::map<NodeId, QString> titles);
    /// Gives each node a badge with the number of the kernel that computes it, and a description for its tooltip.
    void setKernels(std::map<NodeId, std::pair<int, QString>> kernels);

private:
    Stage& m_stage;
};

} // namespace backstep::canvas
