#pragma once

#include "core/debug/Snapshot.h"
#include "core/project/Edits.h"
#include "core/runtime/Inference.h"

#include <QAbstractScrollArea>

#include <set>

class QMenu;

namespace backstep {

/// What the canvas takes as a drop. The data is UTF-8, as it would be typed at the pointer: an operator's name,
/// "while", "if", "call", "input", "parameter", "constant" or a literal.
inline constexpr const char* NodeMimeType = "application/x-backstep-node";

/// The canvas: a graph, laid out automatically, with the state of a run drawn on it.
/// It changes nothing itself: what the user asks for comes out as signals.
class GraphView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);
    ~GraphView() override;

    /// Forgets the inference, snapshot, breakpoints, findings and selection. Null empties the canvas.
    void setGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement = {});
    /// After an edit, an undo or a redo. Keeps the camera, the selection and what is open, and moves only what it
    /// must. What was `created` is shown even if it would be folded away. A different graph drops the snapshot and
    /// the findings; the old types stay until `setInference`.
    void setEditedGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement,
                        const Created& created = {});
    /// A large graph is laid out on another thread. Until `laidOut`, the canvas shows what it did before.
    bool isLayingOut() const;
    /// Optional: without it, wires show the declared types.
    void setInference(std::shared_ptr<const Inference> inference);
    /// Null when nothing runs. Lights the current node and keeps it in view.
    void setSnapshot(std::shared_ptr<const Snapshot> snapshot);
    void setBreakpoints(std::set<NodeId> nodes);
    /// The nodes to mark, each with its finding's title.
    void setFindings(std::map<NodeId, QString> titles);
    /// For each node, the number of the kernel that computes it, and its description. Nodes of one get the same badge.
    void setKernels(std::map<NodeId, std::pair<int, QString>> kernels);

    // Selecting from outside opens whatever hides the target, scrolls to it, and emits nothing.
    void selectNode(NodeId node);
    void selectNodes(const std::vector<NodeId>& nodes);
    void selectValue(ValueId value);
    void clearSelection();
    /// The one that was selected last.
    std::optional<NodeId> selectedNode() const;
    /// In the order of selection. A selected group counts as its nodes.
    std::vector<NodeId> selectedNodes() const;
    /// The selected wire or port, or else the first result of the selected node.
    std::optional<ValueId> selectedValue() const;
    /// As `selectNode`, but keeps the selection.
    void revealNode(NodeId node);

    /// Shows one `while`, `if` or `call` alone, under a breadcrumb; with nothing, the whole graph.
    void enter(std::optional<NodeId> frame);
    std::optional<NodeId> enteredFrame() const;
    /// Opens every frame and group, or goes back to what was open at first.
    void expandAll();
    void resetExpansion();

    /// Shows everything, however small that makes it.
    void fit();
    void zoomIn();
    void zoomOut();
    void setZoom(double zoom);
    double zoom() const;

    /// Shape, index, counter and condition arithmetic is folded away unless this is set.
    void setShapeArithmeticShown(bool shown);
    bool isShapeArithmeticShown() const;
    /// The nodes that are folded away, for `Session::setSkippedNodes`. Not those in collapsed groups.
    std::set<NodeId> hiddenNodes() const;

    /// Off at first. When on, typing a letter or digit adds a node, and dragging the background selects.
    void setEditable(bool editable);
    bool isEditable() const;

    // For the Edit menu, since the canvas takes no key with Ctrl. It does take Delete, Shift+Delete and F2.
    /// As the user's own selecting, with its signals: the nodes of the block under the pointer.
    void selectAll();
    /// The selected nodes, or else the wire or port. With `heal`, their readers are wired to what they read.
    void removeSelection(bool heal = false);
    void renameSelection();
    /// Opens the list of operators at the pointer.
    void promptForNode();
    /// As if `text` were typed at the pointer, or at a free spot in view if the pointer is elsewhere.
    void addNode(const QString& text);
    /// Gives everything back to the automatic layout.
    void tidyUp();
    /// Says for a few seconds, at the pointer, why an edit was refused.
    void showRefusal(const QString& reason);

    struct Spot {
        BlockId block = rootBlock;
        HandPosition position;
    };
    /// Where to paste: under the pointer, or under the open context menu, or else at a free spot in view.
    Spot insertionSpot() const;

    QPointF mapToScene(const QPoint& point) const;
    // Where things are in the viewport. Null for what is not drawn.
    /// Of a node, or whatever stands for it; of an open frame, its header.
    QRect nodeRect(NodeId node) const;
    /// The inside of a block that is drawn open.
    QRect blockRect(BlockId block) const;
    /// The pill of an input or output of a block.
    QRect portRect(BlockId block, edits::Side side, int position) const;
    /// Where a wire from the value is picked up.
    QPoint outputPoint(ValueId value) const;
    /// Where a wire to the port is dropped, or pulled off.
    QPoint inputPoint(InputPort port) const;
    /// A point on the wire that ends at the port.
    QPoint wirePoint(InputPort port) const;
    /// The "+" that adds a port to a block, by a click or with a wire.
    QPoint adderPoint(BlockId block, edits::Side side) const;

signals:
    /// The owner applies it, and answers with `setEditedGraph` or `showRefusal`. It may do so at once.
    void editRequested(const backstep::Edit& edit);
    /// The user has opened or closed something. This is the whole of `Arrangement::expanded`.
    void expansionChanged(const std::map<backstep::Anchor, bool>& expanded);
    /// For the owner to append its actions. What was clicked is selected by then.
    void contextMenuOpening(QMenu* menu);
    void laidOut();
    /// By the user, just before one of the next three.
    void selectionChanged();
    /// Of several, the one selected last. Selecting that one from outside leaves the others selected.
    void nodeSelected(backstep::NodeId node);
    void valueSelected(backstep::ValueId value);
    void selectionCleared();
    void breakpointToggled(backstep::NodeId node);
    void watchRequested(backstep::ValueId value);
    void runToRequested(backstep::NodeId node);
    /// Also when a new graph has been laid out.
    void hiddenNodesChanged();

protected:
    bool viewportEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void keyReleaseEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    struct Parts;

    std::unique_ptr<Parts> m_parts;
};

} // namespace backstep
