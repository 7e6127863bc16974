#include "ui/canvas/view/Navigator.h"

#include "ui/canvas/GraphView.h"
#include "ui/canvas/edit/Menu.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/Descriptions.h"
#include "ui/theme/Format.h"

#include <QApplication>
#include <QMouseEvent>
#include <QToolTip>

#include <cmath>

namespace backstep::canvas {
namespace {

constexpr double ZoomPerWheelNotch = 1.18;
constexpr double WheelNotch = 120;

} // namespace

Navigator::Navigator(Stage& stage, Editor& editor) : m_stage(stage), m_editor(editor), m_view(stage.view)
{
    m_view.installEventFilter(this);
    m_view.viewport()->installEventFilter(this);
}

bool Navigator::eventFilter(QObject* watched, QEvent* event)
{
    if (watched != &m_view)
        return m_stage.scene() && handlePointer(*event);
    const auto* key = event->type() == QEvent::KeyRelease ? dynamic_cast<QKeyEvent*>(event) : nullptr;
    // Once the focus is gone, the release of Space and of the mouse button goes to another widget.
    const bool losesFocus = event->type() == QEvent::FocusOut;
    if (losesFocus)
        m_editor.cancelGesture();
    if (losesFocus || (key && key->key() == Qt::Key_Space && !key->isAutoRepeat())) {
        m_isSpaceHeld = false;
        m_view.viewport()->unsetCursor();
    }
    return false;
}

bool Navigator::handlePointer(QEvent& event)
{
    switch (event.type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonDblClick: press(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::MouseMove: drag(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::MouseButtonRelease: release(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::Wheel: turnWheel(dynamic_cast<QWheelEvent&>(event)); break;
    case QEvent::ContextMenu: showContextMenu(m_view, dynamic_cast<QContextMenuEvent&>(event)); break;
    case QEvent::ToolTip: {
        const auto& help = dynamic_cast<QHelpEvent&>(event);
        const QString text = m_editor.isHinting() ? QString() : describe(*m_stage.scene(), m_stage.hitAt(help.pos()));
        QToolTip::showText(help.globalPos(), text.isEmpty() ? text : plainToolTip(text), m_view.viewport());
        break;
    }
    default: return m_editor.handleOther(event);
    }
    event.accept();
    return true;
}

void Navigator::press(const QMouseEvent& event)
{
    m_view.setFocus(Qt::MouseFocusReason);
    m_editor.cancel();
    const Hit hit = m_stage.hitAt(event.position());
    const bool isLeft = event.button() == Qt::LeftButton;
    m_isPanning = event.button() == Qt::MiddleButton || (isLeft && m_isSpaceHeld);
    if (!m_isPanning && (!isLeft || m_editor.pressConnector(event) || (hit.box && pressControl(*hit.box, event)) ||
                         m_editor.press(event)))
        return;
    if (m_isPanning || (!hit.box && !hit.wire))
        m_lastPointer = event.pos();
    else
        m_view.selector().choose(hit);
}

/// Handles a press on the parts of a box that work like buttons.
bool Navigator::pressControl(const Box& box, const QMouseEvent& event)
{
    const QPointF point = m_stage.camera.toScene(event.pos());
    const bool isDouble = event.type() == QEvent::MouseButtonDblClick;
    if (box.node && breakpointSpot(box).contains(point)) {
        emit m_view.breakpointToggled(box.node->id());
    } else if (box.canToggle() && disclosureSpot(box).contains(point)) {
        if (!isDouble)
            m_view.expander().toggle(box.key);
    } else if (isDouble && m_editor.isReady() && conditionPanel(box).contains(point) && box.node->op() == op::While) {
        m_view.expander().setPredicateOpen(box.node->id(), true);
    } else if (isDouble && box.kind == Box::Kind::Frame && box.node) {
        m_view.expander().enter(box.node->id());
    } else if (isDouble && box.canToggle()) {
        m_view.expander().toggle(box.key);
    } else {
        return false;
    }
    return true;
}

void Navigator::drag(const QMouseEvent& event)
{
    if (!m_lastPointer) {
        m_editor.move(event);
        return;
    }
    const QPoint distance = event.pos() - *m_lastPointer;
    m_isPanning = m_isPanning || distance.manhattanLength() >= QApplication::startDragDistance();
    if (!m_isPanning)
        return;
    m_view.viewport()->setCursor(Qt::ClosedHandCursor);
    m_stage.camera.panBy(distance);
    m_lastPointer = event.pos();
}

void Navigator::release(const QMouseEvent& event)
{
    m_view.viewport()->setCursor(m_isSpaceHeld ? Qt::OpenHandCursor : Qt::ArrowCursor);
    if (std::exchange(m_lastPointer, std::nullopt) && !m_isPanning)
        m_view.selector().choose({});
    m_editor.release(event);
}

void Navigator::turnWheel(const QWheelEvent& event)
{
    const QPoint turn = event.angleDelta();
    if (event.modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y()))
        m_stage.camera.panBy(QPointF(turn.x() + turn.y(), 0));
    else
        m_stage.camera.zoomAt(m_stage.camera.zoom() * std::pow(ZoomPerWheelNotch, turn.y() / WheelNotch),
                              event.position());
}

bool Navigator::handleKey(QKeyEvent& event)
{
    if (m_editor.handleKey(event))
        return true;
    if (event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))
        return false;
    const Box* selected = m_stage.selectedBox();
    switch (event.key()) {
    case Qt::Key_Left: m_view.selector().move({-1, 0}); break;
    case Qt::Key_Right: m_view.selector().move({1, 0}); break;
    case Qt::Key_Up: m_view.selector().move({0, -1}); break;
    case Qt::Key_Down: m_view.selector().move({0, 1}); break;
    case Qt::Key_Escape: m_view.selector().choose({}); break;
    case Qt::Key_Plus:
    case Qt::Key_Equal: m_stage.camera.zoomIn(); break;
    case Qt::Key_Minus: m_stage.camera.zoomOut(); break;
    case Qt::Key_0: m_stage.camera.setZoom(1); break;
    case Qt::Key_Home:
    case Qt::Key_F: m_stage.camera.fit(); break;
    case Qt::Key_Space:
        m_isSpaceHeld = true;
        if (!m_lastPointer)
            m_view.viewport()->setCursor(Qt::OpenHandCursor);
        break;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        if (selected && selected->node && event.modifiers().testFlag(Qt::ShiftModifier))
            m_view.expander().enter(selected->node->id());
        else if (selected && selected->canToggle())
            m_view.expander().toggle(selected->key);
        break;
    case Qt::Key_Backspace:
        if (const Node* entered = m_stage.viewpoint().entered) {
            const Node* outer = entered->block()->owner();
            m_stage.showFromStart(outer ? std::optional(outer->id()) : std::nullopt);
        }
        break;
    default: return false;
    }
    return true;
}

} // namespace backstep::canvas
