#include "ui/canvas/edit/Editor.h"

#include "ui/canvas/GraphView.h"
#include "ui/canvas/edit/Prompt.h"
#include "ui/canvas/edit/Signature.h"
#include "ui/canvas/scene/Descriptions.h"
#include "ui/canvas/scene/Painting.h"
#include "ui/canvas/scene/WirePainter.h"
#include "ui/theme/Theme.h"

#include <QApplication>
#include <QLabel>
#include <QMimeData>
#include <QMouseEvent>

#include <algorithm>

namespace backstep::canvas {
namespace {

/// In pixels.
constexpr double GrabReach = 7;
constexpr int WidestHint = 340;
constexpr int RefusalMilliseconds = 4000;

bool extendsSelection(const QMouseEvent& event)
{
    return event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier);
}

/// Whether the key starts the prompt. Plus, minus and the equals sign do not, since they zoom.
bool beginsName(const QKeyEvent& event)
{
    const QString text = event.text();
    return text.size() == 1 && (text[0].isLetterOrNumber() || QStringLiteral(".[*/<>^@").contains(text)) &&
           !event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier);
}

} // namespace

Editor::Editor(Stage& stage)
    : m_stage(stage),
      m_prompt(new Prompt([this](const Edit& edit) { submit(edit); }, &stage.view)),
      m_hint(new QLabel(&stage.view))
{
    m_hint->setObjectName("canvasHint");
    m_hint->setTextFormat(Qt::PlainText);
    m_hint->setFont(Theme::font(12));
    m_hint->setAttribute(Qt::WA_TransparentForMouseEvents);
    m_hint->hide();
    m_refusalTimer.setSingleShot(true);
    m_refusalTimer.callOnTimeout([this] { showHint({}); });
    m_scrollTimer.setInterval(16);
    m_scrollTimer.callOnTimeout([this] { scrollAtEdge(); });
}

Editor::~Editor()
{
    // The prompt calls back when it loses the focus, so it must go while the editor is still whole.
    delete m_prompt;
}

bool Editor::isHinting() const
{
    return !m_hint->isHidden() || !m_prompt->isHidden();
}

const Connector* Editor::connectorUnder(const QPointF& point) const
{
    if (!isReady() || m_stage.camera.zoom() < SmallestTextZoom)
        return nullptr;
    return connectorAt(m_stage.scene()->diagram(), point, std::min(GrabReach / m_stage.camera.zoom(), 10.0));
}

void Editor::beginPress(Press press)
{
    m_press = std::move(press);
    m_stage.holdLayout(true);
}

bool Editor::pressConnector(const QMouseEvent& event)
{
    m_pointer = event.position();
    const QPointF point = m_stage.camera.toScene(event.position());
    const Connector* connector = connectorUnder(point);
    if (!connector)
        return false;
    const auto click = [this, connector]() -> Outcome {
        const DiagramScene& scene = *m_stage.scene();
        if (connector->isAdder()) {
            const bool isInput = connector->kind == Connector::Kind::AddsInput;
            return {
                additionOf(*connector->block, isInput ? edits::Side::Inputs : edits::Side::Outputs, scene.subject())};
        }
        if (connector->kind == Connector::Kind::Output || connector->kind == Connector::Kind::Wired) {
            m_stage.view.selector().choose({.box = &scene.diagram().boxes[connector->box]});
            return {};
        }
        return {.question = destinationUnder(connector->at)};
    };
    beginPress(
        {point, [this, connector] { return connector->isAdder() ? nullptr : dragWire(m_stage, *connector); }, click});
    return true;
}

bool Editor::press(const QMouseEvent& event)
{
    if (!isReady())
        return false;
    const QPointF point = m_stage.camera.toScene(event.position());
    const Hit hit = hitAt(*m_stage.scene(), point);
    const bool extends = extendsSelection(event);
    if (event.type() == QEvent::MouseButtonDblClick && !extends) {
        if (hit.box)
            rename(*hit.box, true);
        else
            promptAt(point);
    } else if (hit.box) {
        pressBox(*hit.box, event);
    } else {
        beginPress({point, [this, point, extends] { return dragBand(m_stage, point, extends); },
                    [this, hit, extends] {
                        if (hit.wire || !extends)
                            m_stage.view.selector().choose(hit);
                        return Outcome{};
                    }});
    }
    return true;
}

void Editor::pressBox(const Box& box, const QMouseEvent& event)
{
    const QPointF point = m_stage.camera.toScene(event.position());
    std::vector<Key> keys = m_stage.annotations.selection.keys;
    const bool wasSelected = std::erase(keys, box.key) > 0;
    const bool extends = extendsSelection(event);
    const auto startDrag = [this, &box, point] {
        const bool isAlone = m_stage.scene()->marks().selection.size() == 1;
        return box.kind == Box::Kind::Carried || (box.isPort() && isAlone) ? dragPort(m_stage, box, point)
                                                                           : dragSelection(m_stage, box, point);
    };
    // A press on a selected box may begin a drag of the whole selection, so the selection changes only on release.
    beginPress({point, startDrag, [this, &box, keys, wasSelected, extends] {
                    if (wasSelected && extends)
                        m_stage.view.selector().select({keys});
                    else if (wasSelected)
                        m_stage.view.selector().choose({.box = &box});
                    return Outcome{};
                }});
    keys.push_back(box.key);
    if (!wasSelected && extends)
        m_stage.view.selector().select({keys});
    else if (!wasSelected)
        m_stage.view.selector().choose({.box = &box});
}

void Editor::move(const QMouseEvent& event)
{
    m_pointer = event.position();
    m_modifiers = event.modifiers();
    const bool hasLeftPress =
        m_press && (m_stage.camera.transform().map(m_press->point) - *m_pointer).manhattanLength() >=
                       QApplication::startDragDistance() / 2.0;
    if (hasLeftPress && !m_gesture) {
        m_gesture = m_press->startDrag();
        m_refusalTimer.stop();
        m_scrollTimer.start();
    }
    followPointer();
}

void Editor::followPointer()
{
    if (!isReady())
        return;
    m_stage.view.viewport()->update();
    const QPointF point = m_stage.camera.toScene(m_pointer.value_or(QPointF()));
    if (m_gesture) {
        showHint(m_gesture->moveTo(point, m_modifiers));
    } else if (!m_refusalTimer.isActive()) {
        const Connector* connector = m_pointer && m_prompt->isHidden() ? connectorUnder(point) : nullptr;
        showHint({connector ? describe(*m_stage.scene(), *connector) : QString()});
    }
}

void Editor::scrollAtEdge()
{
    if (!m_gesture || !m_pointer)
        return;
    const QRectF calm = QRectF(m_stage.view.viewport()->rect()).adjusted(10, 10, -10, -10);
    const auto speed = [](double at, double low, double high) {
        return std::clamp(std::clamp(at, low, std::max(low, high)) - at, -40.0, 40.0) / 2;
    };
    const QPointF step(speed(m_pointer->x(), calm.left(), calm.right()),
                       speed(m_pointer->y(), calm.top(), calm.bottom()));
    if (!step.isNull()) {
        m_stage.camera.panBy(step);
        followPointer();
    }
}

void Editor::release(const QMouseEvent& event)
{
    if (!m_press || event.button() != Qt::LeftButton)
        return;
    move(event);
    // These move to locals, since the owner may cancel the gesture when it hears of a new selection.
    const Press press = *std::exchange(m_press, std::nullopt);
    std::unique_ptr<Gesture> gesture = std::move(m_gesture);
    const Outcome outcome = gesture ? gesture->finish() : press.click();
    gesture.reset();
    cancelGesture();
    if (!outcome.refusal.isEmpty())
        refuse(outcome.refusal);
    if (outcome.question)
        ask(*outcome.question, m_stage.camera.toScene(event.position()), {});
    submit(outcome.edit);
}

void Editor::cancelGesture()
{
    m_gesture.reset();
    m_press.reset();
    m_scrollTimer.stop();
    if (m_stage.scene())
        m_stage.lift({});
    m_stage.holdLayout(false);
    if (!m_refusalTimer.isActive())
        showHint({});
}

void Editor::cancel()
{
    m_refusalTimer.stop();
    cancelGesture();
    m_prompt->dismiss();
}

bool Editor::handleKey(QKeyEvent& event)
{
    if (!m_prompt->isHidden()) {
        m_prompt->type(event);
    } else if (m_press) {
        if (event.key() == Qt::Key_Escape)
            cancelGesture();
    } else if (isReady() && event.key() == Qt::Key_Delete) {
        m_stage.view.commands().removeSelection(event.modifiers().testFlag(Qt::ShiftModifier));
    } else if (isReady() && event.key() == Qt::Key_F2) {
        m_stage.view.commands().renameSelection();
    } else if (isReady() && beginsName(event)) {
        promptAt(insertionPoint(), event.text());
    } else {
        return false;
    }
    return true;
}

bool Editor::handleOther(QEvent& event)
{
    if (auto* drop = dynamic_cast<QDropEvent*>(&event))
        return handleDrop(*drop);
    if (event.type() == QEvent::Enter)
        m_pointer = dynamic_cast<QEnterEvent&>(event).position();
    if ((event.type() == QEvent::Leave && !m_press && m_prompt->isHidden()) || event.type() == QEvent::DragLeave) {
        m_pointer.reset();
        m_isDropComing = false;
        followPointer();
    }
    return false;
}

bool Editor::handleDrop(QDropEvent& event)
{
    if (!isReady() || !event.mimeData()->hasFormat(NodeMimeType))
        return false;
    event.acceptProposedAction();
    m_pointer = event.position();
    m_isDropComing = event.type() != QEvent::Drop;
    m_stage.view.viewport()->update();
    if (!m_isDropComing) {
        m_stage.view.setFocus(Qt::MouseFocusReason);
        addAt(m_stage.camera.toScene(event.position()), QString::fromUtf8(event.mimeData()->data(NodeMimeType)));
    }
    return true;
}

void Editor::submit(const std::optional<Edit>& edit)
{
    if (edit)
        emit m_stage.view.editRequested(*edit);
}

void Editor::refuse(const QString& reason)
{
    showHint({reason, true});
    m_refusalTimer.start(RefusalMilliseconds);
}

void Editor::showHint(const Hint& hint)
{
    const Colors& colors = Theme::colors();
    const QColor edge = hint.isRefusal ? colors.nonFinite : colors.strongBorder;
    const QString style =
        QStringLiteral("color: %1; background: %2; border: 1px solid %3; border-radius: 5px; padding: 3px 4px")
            .arg(colors.text.name(), mixColors(colors.panel, edge, 0.12).name(), edge.name());
    if (m_hint->styleSheet() != style)
        m_hint->setStyleSheet(style);
    m_hint->setText(hint.text);
    m_hint->setVisible(!hint.text.isEmpty());
    m_hint->setWordWrap(m_hint->fontMetrics().horizontalAdvance(hint.text) > WidestHint);
    m_hint->resize(m_hint->wordWrap() ? QSize(WidestHint, m_hint->heightForWidth(WidestHint)) : m_hint->sizeHint());
    const QRect room = m_stage.view.rect();
    const QPoint corner = m_pointer.value_or(room.center()).toPoint() + QPoint(14, 20);
    const bool fitsBelow = corner.y() + m_hint->height() <= room.height();
    m_hint->move(std::max(std::min(corner.x(), room.width() - m_hint->width()), 0),
                 fitsBelow ? corner.y() : corner.y() - 36 - m_hint->height());
    m_hint->raise();
}

void Editor::paint(QPainter& painter) const
{
    if (!isReady())
        return;
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    painter.setWorldTransform(m_stage.camera.transform());
    if (m_gesture)
        m_gesture->paint(painter);
    else
        paintHover(painter);
}

/// Draws the connectors of the hovered and the selected box, and the wire that a new node would be inserted into.
void Editor::paintHover(QPainter& painter) const
{
    const Colors& colors = Theme::colors();
    const DiagramScene& scene = *m_stage.scene();
    const QPointF point = m_stage.camera.toScene(m_pointer.value_or(QPointF()));
    const Connector* near = m_pointer ? connectorUnder(point) : nullptr;
    const Hit hit = m_pointer && !near ? hitAt(scene, point) : Hit{};
    if (hit.wire && hit.wire->use.user)
        painter.strokePath(pathAlong(hit.wire->route),
                           QPen(withAlpha(colors.accent, m_isDropComing ? 1 : 0.35), 3.5, Qt::SolidLine, Qt::FlatCap));
    for (const Box* box : {near ? &scene.diagram().boxes[near->box] : hit.box, m_stage.selectedBox()}) {
        for (const Connector& connector : box ? box->connectors : std::vector<Connector>()) {
            if (connector.kind != Connector::Kind::Unwired && !connector.isAdder())
                drawConnector(painter, connector, colors.mutedText);
        }
    }
    if (near)
        drawConnector(painter, *near, colors.accent, true);
    if (m_isDropComing) {
        painter.setPen(QPen(colors.accent, 1.2, Qt::DashLine));
        painter.setBrush(withAlpha(colors.accent, 0.1));
        painter.drawRoundedRect(nodeRectAround(point), 7, 7);
    }
}

} // namespace backstep::canvas
