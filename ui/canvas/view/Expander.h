#pragma once

#include "ui/canvas/view/Stage.h"

namespace backstep::canvas {

/// Decides how much of the graph is drawn: which frames and groups are open, and what is folded away.
class Expander {
public:
    explicit Expander(Stage& stage) : m_stage(stage) {}

    /// Shows one `while`, `if` or `call` alone, under a breadcrumb. Any other node is ignored.
    void enter(NodeId frame);
    std::optional<NodeId> enteredFrame() const { return m_stage.request.entered; }
    /// Opens or closes a frame or a group.
    void toggle(const Key& key);
    void expandAll();
    /// Goes back to what was open when the graph was first shown.
    void resetExpansion();
    /// Opens whatever hides the nodes, and leaves the entered frame if one of them is outside it.
    void uncover(const std::vector<NodeId>& nodes, bool unfolds);
    /// An open predicate is drawn as nodes, and a closed one as an expression in the loop's header.
    void setPredicateOpen(NodeId loop, bool isOpen);

    /// Shape, index, counter and condition arithmetic is folded away unless this is set.
    void setShapeArithmeticShown(bool shown);
    bool isShapeArithmeticShown() const { return m_stage.request.showsArithmetic; }
    /// The nodes that are folded away, which stepping skips. Those in collapsed groups are not among them.
    std::set<NodeId> hiddenNodes() const;

private:
    Stage& m_stage;
};

} // namespace backstep::canvas
