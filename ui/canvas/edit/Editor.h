#pragma once

#include "ui/canvas/edit/Gesture.h"

#include <QPointer>
#include <QTimer>

class QDropEvent;
class QLabel;

namespace backstep::canvas {

class Prompt;

/// The canvas accepts drops of this type. The data is UTF-8, as it would be typed at the pointer: an operator's name,
/// "while", "if", "call", "input", "parameter", "constant" or a literal.
inline constexpr const char* NodeMimeType = "application/x-backstep-node";

/// Turns the mouse and the keys into edits, and hands those to the view's owner.
/// What returns a bool says whether it has dealt with the event.
class Editor {
public:
    explicit Editor(Stage& stage);
    ~Editor();

    bool isReady() const { return m_stage.isEditable() && m_stage.isCurrent(); }
    bool isHinting() const;

    bool pressConnector(const QMouseEvent& event);
    bool press(const QMouseEvent& event);
    void move(const QMouseEvent& event);
    void release(const QMouseEvent& event);
    bool handleKey(QKeyEvent& event);
    /// Handles the pointer's entering and leaving, and drag and drop.
    bool handleOther(QEvent& event);
    void paint(QPainter& painter) const;
    void cancelGesture();
    /// Cancels the gesture, and closes the prompt.
    void cancel();

    /// Where a new node goes, in the scene's coordinates: at the pointer, or else at a free spot in view.
    QPointF insertionPoint() const;
    /// The pointer counts as being at `viewPoint` for as long as the menu lives.
    void holdPointer(QObject& menu, const QPoint& viewPoint);
    void promptAt(const QPointF& point, const QString& text = {});
    void addAt(const QPointF& point, const QString& text);
    /// For a constant, `prefersValue` asks for its value instead.
    void rename(const Box& box, bool prefersValue = false);
    void submit(const std::optional<Edit>& edit);
    /// Shows at the pointer, for a few seconds, why an edit was refused.
    void refuse(const QString& reason);

private:
    /// A button that is down, and may yet be a click or a drag.
    struct Press {
        QPointF point;
        std::function<std::unique_ptr<Gesture>()> startDrag;
        std::function<Outcome()> click;
    };

    void beginPress(Press press);
    void pressBox(const Box& box, const QMouseEvent& event);
    void followPointer();
    void scrollAtEdge();
    const Connector* connectorUnder(const QPointF& point) const;
    Destination destinationUnder(const QPointF& point) const;
    void ask(const Destination& destination, const QPointF& point, const QString& text);
    bool handleDrop(QDropEvent& event);
    void showHint(const Hint& hint);
    void paintHover(QPainter& painter) const;

    Stage& m_stage;
    Prompt* m_prompt;
    QLabel* m_hint;
    /// Runs while a refusal stays on show.
    QTimer m_refusalTimer;
    QTimer m_scrollTimer;
    /// It is in the view's coordinates, and empty while the pointer is outside.
    std::optional<QPointF> m_pointer;
    Qt::KeyboardModifiers m_modifiers;
    QPointer<QObject> m_menu;
    QPointF m_menuPoint;
    bool m_isDropComing = false;
    std::optional<Press> m_press;
    std::unique_ptr<Gesture> m_gesture;
};

} // namespace backstep::canvas
