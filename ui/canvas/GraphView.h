#pragma once

#include "core/debug/Snapshot.h"
#include "core/runtime/Inference.h"

#include <QGraphicsView>

#include <set>

namespace backstep {

class DisplayNames;

/// The canvas: a graph, laid out automatically, with the state of a run drawn on it.
/// It changes nothing itself: what the user asks for comes out as signals.
class GraphView : public QGraphicsView {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);
    ~GraphView() override;

    /// Forgets the inference, snapshot, breakpoints, findings and selection. Null empties the canvas.
    void setGraph(std::shared_ptr<const Graph> graph);
    /// Optional: without it, wires show the declared types.
    void setInference(std::shared_ptr<const Inference> inference);
    /// Null when nothing runs. Lights the current node and keeps it in view.
    void setSnapshot(std::shared_ptr<const Snapshot> snapshot);
    void setBreakpoints(std::set<NodeId> nodes);
    /// The nodes to mark, each with its finding's title.
    void setFindings(std::map<NodeId, QString> titles);

    // Selecting from outside opens whatever hides the target, scrolls to it, and emits nothing.
    void selectNode(NodeId node);
    void selectValue(ValueId value);
    void clearSelection();
    std::optional<NodeId> selectedNode() const;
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
    /// What the canvas calls things, for the panels to share. Valid from `setGraph` until the next.
    const DisplayNames& names() const;

    /// Where a node, or whatever stands for it, is in the viewport. Empty if nothing does.
    QRect nodeRect(NodeId node) const;

signals:
    void nodeSelected(backstep::NodeId node);
    void valueSelected(backstep::ValueId value);
    void selectionCleared();
    void breakpointToggled(backstep::NodeId node);
    void watchRequested(backstep::ValueId value);
    void runToRequested(backstep::NodeId node);
    /// Also after `setGraph`.
    void hiddenNodesChanged();
    void zoomChanged(double zoom);

protected:
    bool viewportEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void keyReleaseEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    struct Parts;

    std::unique_ptr<Parts> m_parts;
};

} // namespace backstep
