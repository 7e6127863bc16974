#pragma once

#include "ui/canvas/edit/Editor.h"

namespace backstep::canvas {

/// Turns the mouse and the keys into panning, zooming, selecting and opening. Other input goes on to the editor.
class Navigator : public QObject {
public:
    Navigator(Stage& stage, Editor& editor);

    /// Says whether the key was used.
    bool handleKey(QKeyEvent& event);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool handlePointer(QEvent& event);
    void press(const QMouseEvent& event);
    bool pressControl(const Box& box, const QMouseEvent& event);
    void drag(const QMouseEvent& event);
    void release(const QMouseEvent& event);
    void turnWheel(const QWheelEvent& event);

    Stage& m_stage;
    Editor& m_editor;
    GraphView& m_view;
    bool m_isSpaceHeld = false;
    /// It has a value while a button that may pan is down.
    std::optional<QPoint> m_lastPointer;
    bool m_isPanning = false;
};

} // namespace backstep::canvas
