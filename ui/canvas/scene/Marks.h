#pragma once

#include "core/debug/session/Snapshot.h"
#include "ui/canvas/diagram/Subject.h"

namespace backstep::canvas {

/// What is selected on the canvas: any nodes, groups and ports, or else one wire.
struct Selection {
    /// The last is the one that the panels show.
    std::vector<Key> keys;
    /// The value of the selected wire or port.
    std::optional<ValueId> value;
    /// The node and the position at which the wire ends, if it is one.
    std::optional<std::pair<NodeId, int>> wire;
};

/// What is drawn over a diagram, by the graph's ids: it stays true when the diagram is rebuilt.
struct Annotations {
    std::shared_ptr<const Snapshot> snapshot;
    std::set<NodeId> breakpoints;
    std::map<NodeId, QString> findings;
    Selection selection;
    std::map<NodeId, std::pair<int, QString>> kernels;
};

/// What a run says about one value: its norm, or in the backward pass its gradient's, if that has arrived.
struct Reading {
    /// "‖v‖ 2.31", "∇ NaN", "= 3"
    QString text;
    /// Empty for integers and booleans.
    std::optional<double> norm;
    bool isGradient = false;

    bool isFinite() const;
};

/// Annotations, resolved to the boxes of one diagram. Everything that is painted comes from here.
struct Marks {
    Marks() = default;
    Marks(const Subject& drawn, const Diagram& diagram, const Annotations& annotations);

    Pass pass() const { return snapshot ? snapshot->position.pass : Pass::Forward; }
    /// Null before the run has computed it.
    const ValueStatus* statusOf(const Value& value) const;
    std::optional<Reading> reading(const Value& value) const;
    /// The reading of the box's first result, or of the first that is not finite if there is one.
    std::optional<Reading> reading(const Box& box) const;
    /// "backward · trip 13 · 20 trips"
    QString loopText(const Node& loop) const;
    bool isInside(const Node& loop) const;
    /// What the test of a `while` or an `if` said, unless that was on an earlier trip of a loop around it.
    std::optional<bool> verdict(const Node& frame) const;

    const Subject* subject = nullptr;
    std::shared_ptr<const Snapshot> snapshot;
    std::optional<ValueId> selectedValue;
    Use selectedWire;
    const Node* failedNode = nullptr;
    /// The frames that enclose the position.
    std::set<const Node*> activeFrames;
    // These are indices of boxes, and -1 stands for none.
    int current = -1;
    int failed = -1;
    /// The last of `selection`.
    int selected = -1;
    std::set<int> selection;
    std::set<int> breakpoints;
    std::map<int, QString> findings;
    std::map<int, std::pair<int, QString>> kernels;
};

} // namespace backstep::canvas
