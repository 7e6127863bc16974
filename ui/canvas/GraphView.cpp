#include "ui/canvas/GraphView.h"

#include "ui/canvas/scene/BoxPainter.h"
#include "ui/theme/Theme.h"

#include <QKeyEvent>
#include <QPainter>

#include <algorithm>

namespace backstep {
namespace {

/// Drops the state of nodes and values that are gone. An undo brings their ids back, and they must then start afresh.
void forgetWhatIsGone(canvas::Stage& stage)
{
    const Graph& graph = *stage.request.graph;
    canvas::Unfolded& unfolded = stage.request.unfolded;
    std::erase_if(unfolded.nodes, [&](NodeId id) { return !stage.findNode(id); });
    std::erase_if(unfolded.values, [&](ValueId id) { return !graph.value(id); });
    canvas::Selection& selection = stage.annotations.selection;
    std::erase_if(selection.keys, [&](const canvas::Key& key) {
        if (key.kind == canvas::Key::Kind::Entry)
            return !graph.value(key.id);
        const Node* node = stage.findNode(key.id);
        // An exit's key is its position, which the block may no longer have.
        return !node || (key.kind == canvas::Key::Kind::Exit && key.detail >= std::ssize(node->inputs()));
    });
    const Node* reader = selection.wire ? stage.findNode(selection.wire->first) : nullptr;
    if (!reader || selection.wire->second >= std::ssize(reader->inputs()) ||
        reader->input(selection.wire->second)->isMissing())
        selection.wire.reset();
    if (selection.value && !graph.value(*selection.value))
        selection.value.reset();
}

void unfoldWhatIsNew(canvas::Stage& stage, const Created& created)
{
    canvas::Unfolded& unfolded = stage.request.unfolded;
    unfolded.nodes.insert(created.nodes.begin(), created.nodes.end());
    unfolded.values.insert(created.values.begin(), created.values.end());
    for (const canvas::Key& key : stage.annotations.selection.keys) {
        if (key.kind == canvas::Key::Kind::Node)
            unfolded.nodes.insert(key.id);
    }
    for (const NodeId id : created.nodes) {
        const Node* loop = stage.findNode(id);
        // A new loop's predicate is held open, or it would fold into an expression as soon as the user had wired it.
        if (loop && loop->op() == op::While && loop->blocks()[0]->outputs()[0]->isMissing())
            unfolded.predicates[id] = true;
    }
}

} // namespace

GraphView::GraphView(QWidget* parent)
    : QAbstractScrollArea(parent),
      m_stage(*this),
      m_editor(m_stage),
      m_selector(m_stage),
      m_expander(m_stage),
      m_overlay(m_stage),
      m_commands(m_stage, m_editor),
      m_navigator(m_stage, m_editor)
{
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName(tr("Graph"));
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    viewport()->setMouseTracking(true);
    connect(&Theme::instance(), &Theme::changed, this, [this] { m_stage.annotate(); });
}

void GraphView::setGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement)
{
    m_editor.cancel();
    m_stage.reset(std::move(graph), arrangement);
}

void GraphView::setEditedGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement,
                               const Created& created)
{
    if (!graph || !m_stage.request.graph) {
        setGraph(std::move(graph), arrangement);
        return;
    }
    if (graph == m_stage.request.graph && arrangement.positions == m_stage.request.arrangement.positions &&
        created.nodes.empty())
        return;
    m_editor.cancel();
    if (std::exchange(m_stage.request.graph, graph) != graph) {
        m_stage.annotations.snapshot.reset();
        m_stage.annotations.findings.clear();
    }
    m_stage.request.arrangement.positions = arrangement.positions;
    m_stage.isEdited = true;
    m_stage.created = created;
    m_stage.camera.stayPut();
    forgetWhatIsGone(m_stage);
    unfoldWhatIsNew(m_stage, created);
    m_stage.refresh();
}

void GraphView::setInference(std::shared_ptr<const Inference> inference)
{
    // Between an edit and its inference, the old types are better than a flicker.
    if (!m_stage.request.graph || m_stage.request.inference == inference || (!inference && m_stage.isEdited))
        return;
    m_stage.request.inference = std::move(inference);
    // Types make the nodes wider, so an unedited graph is laid out anew.
    m_stage.request.forgetsPlaces |= !m_stage.isEdited;
    m_stage.request.choosesStacking |= !m_stage.isEdited && m_stage.camera.isAutomatic();
    m_stage.refresh();
}

QRect GraphView::nodeRect(NodeId node) const
{
    const canvas::DiagramScene* scene = m_stage.scene();
    const Node* found = scene ? canvas::findNode(*scene->subject().graph, node) : nullptr;
    const int box = found ? scene->diagram().standIn(*found) : -1;
    return box < 0 ? QRect() : m_stage.camera.toView(canvas::handleOf(scene->diagram().boxes[box]));
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    event->setAccepted(m_stage.scene() && m_navigator.handleKey(*event));
}

void GraphView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(viewport());
    m_stage.paint(painter);
    m_editor.paint(painter);
}

void GraphView::resizeEvent(QResizeEvent* /*event*/)
{
    m_stage.camera.viewResized();
}

} // namespace backstep
