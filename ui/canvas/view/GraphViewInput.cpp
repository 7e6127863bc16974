#include "ui/canvas/edit/Menu.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/scene/Descriptions.h"
#include "ui/canvas/view/GraphViewParts.h"
#include "ui/theme/Format.h"

#include <QApplication>
#include <QMenu>
#include <QMouseEvent>
#include <QToolTip>

#include <cmath>
#include <limits>

namespace backstep {
namespace {

constexpr double ZoomPerWheelNotch = 1.18;
constexpr double WheelNotch = 120;

std::set<const canvas::Box*> wiredTo(const canvas::Diagram& diagram, int box)
{
    std::set<const canvas::Box*> others;
    for (const canvas::Wire& wire : diagram.wires) {
        if (wire.from.box == box || wire.to.box == box)
            others.insert(&diagram.boxes[wire.from.box == box ? wire.to.box : wire.from.box]);
    }
    return others;
}

QPointF selectionPoint(const canvas::Box& box)
{
    return (box.kind == canvas::Box::Kind::Frame ? canvas::disclosureSpot(box) : box.rect).center();
}

} // namespace

bool GraphView::viewportEvent(QEvent* event)
{
    return (m_parts && m_parts->stage.scene() && m_parts->handlePointer(*event)) ||
           QAbstractScrollArea::viewportEvent(event);
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    event->setAccepted(m_parts->stage.scene() && m_parts->handleKey(*event));
}

void GraphView::keyReleaseEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Space && !event->isAutoRepeat()) {
        m_parts->isSpaceHeld = false;
        viewport()->unsetCursor();
    }
    QAbstractScrollArea::keyReleaseEvent(event);
}

void GraphView::focusOutEvent(QFocusEvent* event)
{
    // Space and the mouse button will be released elsewhere.
    if (m_parts) {
        m_parts->isSpaceHeld = false;
        m_parts->editor.cancelGesture();
    }
    viewport()->unsetCursor();
    QAbstractScrollArea::focusOutEvent(event);
}

bool GraphView::Parts::handlePointer(QEvent& event)
{
    switch (event.type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonDblClick: press(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::MouseMove: drag(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::MouseButtonRelease: release(dynamic_cast<QMouseEvent&>(event)); break;
    case QEvent::Wheel: turnWheel(dynamic_cast<QWheelEvent&>(event)); break;
    case QEvent::ContextMenu: showMenu(dynamic_cast<QContextMenuEvent&>(event)); break;
    case QEvent::ToolTip: {
        const auto& help = dynamic_cast<QHelpEvent&>(event);
        const QString text = editor.isHinting() ? QString() : canvas::describe(*stage.scene(), stage.hitAt(help.pos()));
        QToolTip::showText(help.globalPos(), text.isEmpty() ? text : plainToolTip(text), view.viewport());
        break;
    }
    default: return editor.handleOther(event);
    }
    event.accept();
    return true;
}

void GraphView::Parts::press(const QMouseEvent& event)
{
    view.setFocus(Qt::MouseFocusReason);
    editor.cancel();
    const canvas::Hit hit = stage.hitAt(event.position());
    const bool isLeft = event.button() == Qt::LeftButton;
    isPanning = event.button() == Qt::MiddleButton || (isLeft && isSpaceHeld);
    if (!isPanning &&
        (!isLeft || editor.pressConnector(event) || (hit.box && pressControl(*hit.box, event)) || editor.press(event)))
        return;
    if (isPanning || (!hit.box && !hit.wire))
        lastPointer = event.pos();
    else
        stage.choose(hit);
}

/// The parts of a box that work like buttons.
bool GraphView::Parts::pressControl(const Box& box, const QMouseEvent& event)
{
    const QPointF point = view.mapToScene(event.pos());
    const bool isDouble = event.type() == QEvent::MouseButtonDblClick;
    if (box.node && canvas::breakpointSpot(box).contains(point)) {
        emit view.breakpointToggled(box.node->id());
    } else if (box.canToggle() && canvas::disclosureSpot(box).contains(point)) {
        if (!isDouble)
            stage.toggle(box.key);
    } else if (isDouble && editor.isReady() && canvas::conditionPanel(box).contains(point) &&
               box.node->op() == op::While) {
        canvas::setPredicateOpen(stage, box.node->id(), true);
    } else if (isDouble && box.kind == Box::Kind::Frame && box.node) {
        view.enter(box.node->id());
    } else if (isDouble && box.canToggle()) {
        stage.toggle(box.key);
    } else {
        return false;
    }
    return true;
}

void GraphView::Parts::drag(const QMouseEvent& event)
{
    if (!lastPointer) {
        editor.move(event);
        return;
    }
    const QPoint distance = event.pos() - *lastPointer;
    isPanning = isPanning || distance.manhattanLength() >= QApplication::startDragDistance();
    if (!isPanning)
        return;
    view.viewport()->setCursor(Qt::ClosedHandCursor);
    stage.camera.panBy(distance);
    lastPointer = event.pos();
}

void GraphView::Parts::release(const QMouseEvent& event)
{
    view.viewport()->setCursor(isSpaceHeld ? Qt::OpenHandCursor : Qt::ArrowCursor);
    if (std::exchange(lastPointer, std::nullopt) && !isPanning)
        stage.choose({});
    editor.release(event);
}

void GraphView::Parts::turnWheel(const QWheelEvent& event)
{
    const QPoint turn = event.angleDelta();
    if (event.modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y()))
        stage.camera.panBy(QPointF(turn.x() + turn.y(), 0));
    else
        stage.camera.zoomAt(view.zoom() * std::pow(ZoomPerWheelNotch, turn.y() / WheelNotch), event.position());
}

void GraphView::Parts::showMenu(const QContextMenuEvent& event)
{
    editor.cancel();
    if (const canvas::Hit clicked = stage.hitAt(event.pos());
        clicked.wire || (clicked.box && !stage.scene()->marks().selection.contains(
                                            canvas::indexOf(stage.scene()->diagram(), *clicked.box))))
        stage.choose(clicked);
    const canvas::Hit hit = stage.hitAt(event.pos());
    auto* menu = new QMenu(&view);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    // The actions hold ids, since the diagram may be rebuilt while the menu is open.
    if (hit.box && hit.box->node) {
        const NodeId id = hit.box->node->id();
        menu->addAction(stage.annotations.breakpoints.contains(id) ? tr("Remove Breakpoint") : tr("Set Breakpoint"),
                        &view, [this, id] { emit view.breakpointToggled(id); });
        menu->addAction(tr("Run to Here"), &view, [this, id] { emit view.runToRequested(id); });
    }
    if (const Value* value = hit.value())
        menu->addAction(tr("Watch Value"), &view, [this, id = value->id()] { emit view.watchRequested(id); });
    if (hit.box && hit.box->canToggle()) {
        menu->addAction(hit.box->kind == Box::Kind::Frame ? tr("Collapse") : tr("Expand"), &view,
                        [this, key = hit.box->key] { stage.toggle(key); });
        if (hit.box->node)
            menu->addAction(tr("Show Alone"), &view, [this, id = hit.box->node->id()] { view.enter(id); });
    }
    if (editor.isReady()) {
        editor.holdPointer(*menu, event.pos());
        canvas::addEditingActions(*menu, stage, editor, hit);
    }
    emit view.contextMenuOpening(menu);
    menu->addSeparator();
    menu->addAction(tr("Fit to Window"), &view, &GraphView::fit);
    menu->addAction(tr("Expand All"), &view, &GraphView::expandAll);
    menu->addAction(tr("Reset Expansion"), &view, &GraphView::resetExpansion);
    menu->popup(event.globalPos());
}

bool GraphView::Parts::handleKey(QKeyEvent& event)
{
    if (editor.handleKey(event))
        return true;
    if (event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))
        return false;
    const Box* selected = stage.selectedBox();
    switch (event.key()) {
    case Qt::Key_Left: moveSelection({-1, 0}); break;
    case Qt::Key_Right: moveSelection({1, 0}); break;
    case Qt::Key_Up: moveSelection({0, -1}); break;
    case Qt::Key_Down: moveSelection({0, 1}); break;
    case Qt::Key_Escape: stage.choose({}); break;
    case Qt::Key_Plus:
    case Qt::Key_Equal: view.zoomIn(); break;
    case Qt::Key_Minus: view.zoomOut(); break;
    case Qt::Key_0: view.setZoom(1); break;
    case Qt::Key_Home:
    case Qt::Key_F: view.fit(); break;
    case Qt::Key_Space:
        isSpaceHeld = true;
        if (!lastPointer)
            view.viewport()->setCursor(Qt::OpenHandCursor);
        break;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        if (selected && selected->node && event.modifiers().testFlag(Qt::ShiftModifier))
            view.enter(selected->node->id());
        else if (selected && selected->canToggle())
            stage.toggle(selected->key);
        break;
    case Qt::Key_Backspace:
        if (const Node* entered = stage.viewpoint().entered) {
            const Node* outer = entered->block()->owner();
            stage.showFromStart(outer ? std::optional(outer->id()) : std::nullopt);
        }
        break;
    default: return false;
    }
    return true;
}

/// To the nearest box that way. One off to the side counts as farther, and one at the end of a wire as nearer.
void GraphView::Parts::moveSelection(const QPointF& direction)
{
    const Box* selected = stage.selectedBox();
    const canvas::DiagramScene* scene = stage.scene();
    const QRectF seen = stage.camera.visibleRect();
    const QPointF start = selected ? selectionPoint(*selected) : QPointF(seen.left(), seen.center().y());
    const std::set<const Box*> wired = wiredTo(scene->diagram(), scene->marks().selected);
    const Box* nearest = nullptr;
    double shortest = std::numeric_limits<double>::infinity();
    for (const Box& box : scene->diagram().boxes) {
        const QPointF step = selectionPoint(box) - start;
        const double ahead = QPointF::dotProduct(step, direction);
        const double aside = std::abs(QPointF::dotProduct(step, direction.transposed()));
        const double distance =
            selected ? (ahead + 2.5 * aside) / (wired.contains(&box) ? 6 : 1) : step.manhattanLength();
        if (box.key.kind != canvas::Key::Kind::None && (ahead > 1 || !selected) && distance < shortest) {
            nearest = &box;
            shortest = distance;
        }
    }
    if (!nearest)
        return;
    stage.camera.bringIntoView(canvas::handleOf(*nearest));
    stage.choose({.box = nearest});
}

} // namespace backstep
