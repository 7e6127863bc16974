#pragma once

#include "ui/canvas/edit/EditCommands.h"
#include "ui/canvas/view/Expander.h"
#include "ui/canvas/view/Navigator.h"
#include "ui/canvas/view/Overlay.h"
#include "ui/canvas/view/Selector.h"

#include <QAbstractScrollArea>

class QMenu;

namespace backstep {

/// The canvas: a graph, laid out automatically, with the state of a run drawn on it.
/// It never changes the graph itself: what the user asks for comes out as signals.
class GraphView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// Forgets the inference, snapshot, breakpoints, findings and selection. Null empties the canvas.
    void setGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement = {});
    /// Shows the result of an edit, an undo or a redo. It keeps the camera, the selection and what is open, and moves
    /// only what it must. What was `created` is shown even if it would be folded away. A different graph drops the
    /// snapshot and the findings; the old types stay until `setInference`.
    void setEditedGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement,
                        const Created& created = {});
    /// Without an inference, wires show the declared types.
    void setInference(std::shared_ptr<const Inference> inference);
    /// Where in the viewport a node is, or the box that stands for it, or a frame's header. Null if it is not drawn.
    QRect nodeRect(NodeId node) const;

    canvas::Stage& stage() { return m_stage; }
    canvas::Camera& camera() { return m_stage.camera; }
    canvas::Editor& editor() { return m_editor; }
    canvas::Selector& selector() { return m_selector; }
    canvas::Expander& expander() { return m_expander; }
    canvas::Overlay& overlay() { return m_overlay; }
    canvas::EditCommands& commands() { return m_commands; }

signals:
    /// The owner applies the edit and calls `setEditedGraph`, or else the editor's `refuse`. It may do so at once.
    void editRequested(const backstep::Edit& edit);
    /// The user has opened or closed something. This is the whole of `Arrangement::expanded`.
    void expansionChanged(const std::map<backstep::Anchor, bool>& expanded);
    /// The owner may append its own actions. What was clicked is selected by then.
    void contextMenuOpening(QMenu* menu);
    void laidOut();
    /// If the user has selected several nodes, this is the last of them.
    void nodeSelected(backstep::NodeId node);
    void valueSelected(backstep::ValueId value);
    void selectionCleared();
    void breakpointToggled(backstep::NodeId node);
    void watchRequested(backstep::ValueId value);
    void runToRequested(backstep::NodeId node);
    /// This is also emitted when a new graph has been laid out.
    void hiddenNodesChanged();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    canvas::Stage m_stage;
    canvas::Editor m_editor;
    canvas::Selector m_selector;
    canvas::Expander m_expander;
    canvas::Overlay m_overlay;
    canvas::EditCommands m_commands;
    /// It is destroyed first, so that no input reaches the other parts while they are being destroyed.
    canvas::Navigator m_navigator;
};

} // namespace backstep
