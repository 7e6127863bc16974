#include "ui/canvas/scene/BoxItem.h"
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

const Value* valueAt(const canvas::DiagramScene::Hit& hit)
{
    if (hit.wire)
        return hit.wire->value;
    return hit.box && !hit.box->results.empty() && hit.box->results[0]->node() ? hit.box->results[0] : nullptr;
}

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
    return (m_parts && m_parts->scene && m_parts->handlePointer(*event)) || QGraphicsView::viewportEvent(event);
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    event->setAccepted(m_parts->scene && m_parts->handleKey(*event));
}

void GraphView::keyReleaseEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Space && !event->isAutoRepeat()) {
        m_parts->isSpaceHeld = false;
        viewport()->unsetCursor();
    }
    QGraphicsView::keyReleaseEvent(event);
}

void GraphView::focusOutEvent(QFocusEvent* event)
{
    // Space will be released elsewhere.
    if (m_parts)
        m_parts->isSpaceHeld = false;
    viewport()->unsetCursor();
    QGraphicsView::focusOutEvent(event);
}

canvas::DiagramScene::Hit GraphView::Parts::hitAt(const QPoint& viewPoint) const
{
    return scene->hit(view.mapToScene(viewPoint));
}

const canvas::Box* GraphView::Parts::selectedBox() const
{
    return scene->marks().selected < 0 ? nullptr : &scene->diagram().boxes[scene->marks().selected];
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
        const QString text = canvas::describe(*scene, hitAt(help.pos()));
        QToolTip::showText(help.globalPos(), text.isEmpty() ? text : plainToolTip(text), view.viewport());
        break;
    }
    default: return false;
    }
    event.accept();
    return true;
}

void GraphView::Parts::press(const QMouseEvent& event)
{
    view.setFocus(Qt::MouseFocusReason);
    const canvas::DiagramScene::Hit hit = hitAt(event.pos());
    const bool isLeft = event.button() == Qt::LeftButton;
    isPanning = event.button() == Qt::MiddleButton || (isLeft && isSpaceHeld);
    if (isPanning || (isLeft && !hit.box && !hit.wire)) {
        lastPointer = event.pos();
        return;
    }
    if (!isLeft)
        return;
    const QPointF point = view.mapToScene(event.pos());
    const bool isDouble = event.type() == QEvent::MouseButtonDblClick;
    if (hit.box && hit.box->node && canvas::breakpointSpot(*hit.box).contains(point)) {
        emit view.breakpointToggled(hit.box->node->id());
    } else if (hit.box && hit.box->canToggle() && canvas::disclosureSpot(*hit.box).contains(point)) {
        if (!isDouble)
            toggle(hit.box->key);
    } else if (isDouble && hit.box && hit.box->kind == Box::Kind::Frame && hit.box->node) {
        view.enter(hit.box->node->id());
    } else if (isDouble && hit.box && hit.box->canToggle()) {
        toggle(hit.box->key);
    } else {
        choose(hit);
    }
}

void GraphView::Parts::drag(const QMouseEvent& event)
{
    if (!lastPointer)
        return;
    const QPoint distance = event.pos() - *lastPointer;
    isPanning = isPanning || distance.manhattanLength() >= QApplication::startDragDistance();
    if (!isPanning)
        return;
    view.viewport()->setCursor(Qt::ClosedHandCursor);
    camera.panBy(distance);
    lastPointer = event.pos();
}

void GraphView::Parts::release(const QMouseEvent& /*event*/)
{
    if (std::exchange(lastPointer, std::nullopt) && !isPanning)
        choose({});
    view.viewport()->setCursor(isSpaceHeld ? Qt::OpenHandCursor : Qt::ArrowCursor);
}

void GraphView::Parts::turnWheel(const QWheelEvent& event)
{
    const QPoint turn = event.angleDelta();
    if (event.modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y()))
        camera.panBy(QPointF(turn.x() + turn.y(), 0));
    else
        camera.zoomAt(camera.zoom() * std::pow(ZoomPerWheelNotch, turn.y() / WheelNotch), event.position());
}

void GraphView::Parts::choose(const canvas::DiagramScene::Hit& hit)
{
    const Node* node = hit.box ? hit.box->node : nullptr;
    const Value* value = node ? nullptr : valueAt(hit);
    annotations.selectedNode = node ? std::optional(node->id()) : std::nullopt;
    annotations.selectedValue = value ? std::optional(value->id()) : std::nullopt;
    annotations.selectedKey = hit.box ? hit.box->key : canvas::Key{};
    annotate();
    if (node)
        emit view.nodeSelected(node->id());
    else if (value)
        emit view.valueSelected(value->id());
    else
        emit view.selectionCleared();
}

void GraphView::Parts::showMenu(const QContextMenuEvent& event)
{
    const canvas::DiagramScene::Hit hit = hitAt(event.pos());
    auto* menu = new QMenu(&view);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    // The actions hold ids, since the diagram may be rebuilt while the menu is open.
    if (hit.box && hit.box->node) {
        const NodeId id = hit.box->node->id();
        menu->addAction(annotations.breakpoints.contains(id) ? tr("Remove Breakpoint") : tr("Set Breakpoint"), &view,
                        [this, id] { emit view.breakpointToggled(id); });
        menu->addAction(tr("Run to Here"), &view, [this, id] { emit view.runToRequested(id); });
    }
    if (const Value* value = valueAt(hit))
        menu->addAction(tr("Watch Value"), &view, [this, id = value->id()] { emit view.watchRequested(id); });
    if (hit.box && hit.box->canToggle()) {
        menu->addAction(hit.box->kind == Box::Kind::Frame ? tr("Collapse") : tr("Expand"), &view,
                        [this, key = hit.box->key] { toggle(key); });
        if (hit.box->node)
            menu->addAction(tr("Show Alone"), &view, [this, id = hit.box->node->id()] { view.enter(id); });
    }
    menu->addSeparator();
    menu->addAction(tr("Fit to Window"), &view, &GraphView::fit);
    menu->addAction(tr("Expand All"), &view, &GraphView::expandAll);
    menu->addAction(tr("Reset Expansion"), &view, &GraphView::resetExpansion);
    menu->popup(event.globalPos());
    if (hit.box || hit.wire)
        choose(hit);
}

bool GraphView::Parts::handleKey(const QKeyEvent& event)
{
    if (event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))
        return false;
    const Box* selected = selectedBox();
    switch (event.key()) {
    case Qt::Key_Left: moveSelection({-1, 0}); break;
    case Qt::Key_Right: moveSelection({1, 0}); break;
    case Qt::Key_Up: moveSelection({0, -1}); break;
    case Qt::Key_Down: moveSelection({0, 1}); break;
    case Qt::Key_Escape: choose({}); break;
    case Qt::Key_Plus:
    case Qt::Key_Equal: view.zoomIn(); break;
    case Qt::Key_Minus: view.zoomOut(); break;
    case Qt::Key_0: view.setZoom(1); break;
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
            toggle(selected->key);
        break;
    case Qt::Key_Backspace:
        if (viewpoint.entered)
            showFromStart(viewpoint.entered->block()->owner());
        break;
    default: return false;
    }
    return true;
}

/// To the nearest box that way. One off to the side counts as farther, and one at the end of a wire as nearer.
void GraphView::Parts::moveSelection(const QPointF& direction)
{
    const Box* selected = selectedBox();
    const QRectF seen = camera.visibleRect();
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
    camera.bringIntoView(canvas::handleOf(*nearest));
    choose({.box = nearest});
}

} // namespace backstep
