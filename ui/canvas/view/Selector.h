#pragma once

#include "ui/canvas/view/Stage.h"

namespace backstep::canvas {

/// Changes the canvas's selection, and keeps it in view.
class Selector {
public:
    explicit Selector(Stage& stage) : m_stage(stage) {}

    /// The nodes are in the order of selection, and a selected group counts as its nodes.
    std::vector<NodeId> selectedNodes() const;
    /// The node that was selected last.
    std::optional<NodeId> selectedNode() const;
    /// The selected wire or port, or else the first result of the selected node.
    std::optional<ValueId> selectedValue() const;

    // These follow a selection that was made in a panel. They open whatever hides it, and emit no signal.
    void selectNodes(const std::vector<NodeId>& nodes);
    void selectValue(ValueId value);
    void clear();
    /// Scrolls to the last of the nodes. With `unfolds`, those that are folded away get boxes of their own.
    void reveal(const std::vector<NodeId>& nodes, bool unfolds = false);

    // These are for what the user does on the canvas, and the view emits a signal for each.
    void select(Selection selection);
    void choose(const Hit& hit);
    /// Selects the nearest box in a direction. One off to the side counts as farther, and a wired one as nearer.
    void move(const QPointF& direction);

private:
    Stage& m_stage;
};

} // namespace backstep::canvas
