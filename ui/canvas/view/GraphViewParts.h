#pragma once

#include "ui/canvas/GraphView.h"
#include "ui/canvas/scene/DiagramScene.h"
#include "ui/canvas/view/Breadcrumb.h"
#include "ui/canvas/view/Camera.h"
#include "ui/canvas/view/Minimap.h"

class QContextMenuEvent;

namespace backstep {

struct GraphView::Parts {
    using Box = canvas::Box;

    explicit Parts(GraphView& owner);

    // What is shown: GraphView.cpp.
    /// Lays the diagram out anew. The box with the key, if both diagrams have it, stays where it is on the screen.
    void rebuild(const canvas::Key& anchor = {});
    void showFromStart(const Node* entered);
    void annotate();
    void toggle(const canvas::Key& key);
    /// Opens what hides a node, and leaves the entered frame if the node is outside it.
    void uncover(const Node& node);
    void bringCloser(int box);
    const Node* findNode(NodeId id) const;
    /// The entered frame and those around it, outermost first.
    std::vector<const Node*> trail() const;

    // What the user does: GraphViewInput.cpp.
    bool handlePointer(QEvent& event);
    void press(const QMouseEvent& event);
    void drag(const QMouseEvent& event);
    void release(const QMouseEvent& event);
    void turnWheel(const QWheelEvent& event);
    void showMenu(const QContextMenuEvent& event);
    bool handleKey(const QKeyEvent& event);
    void choose(const canvas::DiagramScene::Hit& hit);
    void moveSelection(const QPointF& direction);
    canvas::DiagramScene::Hit hitAt(const QPoint& viewPoint) const;
    const Box* selectedBox() const;

    GraphView& view;
    /// Null, with `scene`, when there is no graph.
    std::shared_ptr<canvas::Subject> subject;
    std::unique_ptr<canvas::DiagramScene> scene;
    canvas::Viewpoint viewpoint;
    canvas::Annotations annotations;
    bool showsArithmetic = false;

    canvas::Camera camera;
    canvas::Minimap* minimap;
    canvas::Breadcrumb* breadcrumb;

    bool isSpaceHeld = false;
    /// While a button that may pan is down.
    std::optional<QPoint> lastPointer;
    bool isPanning = false;
};

} // namespace backstep
