#pragma once

#include "ui/canvas/edit/Editor.h"
#include "ui/canvas/view/Stage.h"

class QContextMenuEvent;

namespace backstep {

/// What the user does to look around is in GraphViewInput.cpp. The rest goes to the editor.
struct GraphView::Parts {
    using Box = canvas::Box;

    explicit Parts(GraphView& owner) : view(owner), stage(owner), editor(stage) {}

    bool handlePointer(QEvent& event);
    void press(const QMouseEvent& event);
    bool pressControl(const Box& box, const QMouseEvent& event);
    void drag(const QMouseEvent& event);
    void release(const QMouseEvent& event);
    void turnWheel(const QWheelEvent& event);
    void showMenu(const QContextMenuEvent& event);
    bool handleKey(QKeyEvent& event);
    void moveSelection(const QPointF& direction);

    GraphView& view;
    canvas::Stage stage;
    canvas::Editor editor;

    bool isSpaceHeld = false;
    /// While a button that may pan is down.
    std::optional<QPoint> lastPointer;
    bool isPanning = false;
};

} // namespace backstep
