#include "ui/canvas/GraphView.h"

#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/Viewpoints.h"
#include "ui/canvas/scene/BoxItem.h"
#include "ui/canvas/view/GraphViewParts.h"
#include "ui/theme/Theme.h"

#include <QPainter>

#include <algorithm>

namespace backstep {
namespace {

constexpr double ZoomStep = 1.25;

bool liesIn(const Node& node, const Node& frame)
{
    const Node* around = &node;
    while (around && around != &frame)
        around = around->block()->owner();
    return around != nullptr;
}

} // namespace

GraphView::Parts::Parts(GraphView& owner)
    : view(owner),
      camera(owner,
             [this] {
                 if (scene)
                     scene->adaptToZoom(camera.zoom());
                 minimap->followCamera();
                 emit view.zoomChanged(camera.zoom());
             }),
      minimap(new canvas::Minimap(camera, &owner)),
      breadcrumb(
          new canvas::Breadcrumb([this](int step) { showFromStart(step == 0 ? nullptr : trail()[step - 1]); }, &owner))
{
}

const Node* GraphView::Parts::findNode(NodeId id) const
{
    const Node* node = subject ? subject->graph->node(id) : nullptr;
    return node && node->block() ? node : nullptr;
}

std::vector<const Node*> GraphView::Parts::trail() const
{
    std::vector<const Node*> frames;
    for (const Node* frame = viewpoint.entered; frame; frame = frame->block()->owner())
        frames.insert(frames.begin(), frame);
    return frames;
}

void GraphView::Parts::rebuild(const canvas::Key& anchor)
{
    const auto cornerOf = [&] {
        const int box = scene ? scene->diagram().find(anchor) : -1;
        return box < 0 ? std::nullopt : std::optional(canvas::handleOf(scene->diagram().boxes[box]).topLeft());
    };
    const QTransform oldView = view.viewportTransform();
    const std::optional<QPointF> oldCorner = cornerOf();

    auto next = std::make_unique<canvas::DiagramScene>(subject, canvas::drawUp(*subject, viewpoint), annotations);
    view.setScene(next.get());
    minimap->setScene(next.get());
    scene = std::move(next);
    const bool wasAutomatic = camera.isAutomatic();
    const std::vector<Box>& boxes = scene->diagram().boxes;
    camera.setPicture(scene->pictureRect(), boxes.size() > 1 ? canvas::handleOf(boxes[1]).center() : QPointF());
    const std::optional<QPointF> corner = cornerOf();
    if (wasAutomatic && (!corner || camera.fitsLegibly()))
        camera.showOpening();
    else if (oldCorner && corner)
        camera.hold(*corner, oldView.map(*oldCorner));
    else
        camera.hold({}, oldView.map(QPointF()));
}

void GraphView::Parts::showFromStart(const Node* entered)
{
    viewpoint = canvas::firstViewpoint(*subject, entered);
    rebuild();
    camera.showOpening();
    QStringList steps{subject->graph->name().empty() ? tr("model") : literalText(subject->graph->name())};
    for (const Node* frame : trail())
        steps += subject->names.node(*frame);
    breadcrumb->setSteps(steps);
}

void GraphView::Parts::annotate()
{
    if (!scene)
        return;
    scene->annotate(annotations);
    minimap->setScene(scene.get());
}

void GraphView::Parts::toggle(const canvas::Key& key)
{
    if (!scene || (viewpoint.entered && key == canvas::Key::ofNode(viewpoint.entered->id())))
        return;
    // A copy, since `key` may belong to the diagram that is about to go.
    const canvas::Key toggled = key;
    if (viewpoint.open.erase(toggled) == 0)
        viewpoint.open.insert(toggled);
    rebuild(toggled);
}

void GraphView::Parts::uncover(const Node& node)
{
    if (viewpoint.entered && !liesIn(node, *viewpoint.entered))
        showFromStart(nullptr);
    const std::size_t before = viewpoint.open.size();
    viewpoint.open.merge(subject->grouping.around(node));
    if (viewpoint.open.size() != before)
        rebuild();
}

void GraphView::Parts::bringCloser(int box)
{
    if (box > 0)
        camera.bringCloser(canvas::handleOf(scene->diagram().boxes[box]));
}

GraphView::GraphView(QWidget* parent) : QGraphicsView(parent)
{
    setFrameShape(QFrame::NoFrame);
    setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setTransformationAnchor(NoAnchor);
    setViewportUpdateMode(FullViewportUpdate);
    setFocusPolicy(Qt::StrongFocus);
    // So that a file dropped here reaches the window.
    setAcceptDrops(false);
    setAccessibleName(tr("Graph"));
    // Not in the initialiser list: the calls above already send events, which look for the parts.
    m_parts = std::make_unique<Parts>(*this);
    connect(&Theme::instance(), &Theme::changed, this, [this] {
        m_parts->annotate();
        m_parts->breadcrumb->update();
        viewport()->update();
    });
}

GraphView::~GraphView()
{
    m_parts->minimap->setScene(nullptr);
    setScene(nullptr);
    m_parts.reset();
}

void GraphView::setGraph(std::shared_ptr<const Graph> graph)
{
    Parts& parts = *m_parts;
    parts.minimap->setScene(nullptr);
    setScene(nullptr);
    parts.scene.reset();
    parts.annotations = {};
    parts.viewpoint = {};
    parts.subject = graph ? std::make_shared<canvas::Subject>(std::move(graph), parts.showsArithmetic) : nullptr;
    if (parts.subject)
        parts.showFromStart(nullptr);
    else
        parts.breadcrumb->setSteps({});
    emit hiddenNodesChanged();
}

void GraphView::setInference(std::shared_ptr<const Inference> inference)
{
    Parts& parts = *m_parts;
    if (!parts.subject || parts.subject->inference == inference)
        return;
    parts.subject->inference = std::move(inference);
    // Types widen the nodes.
    if (parts.camera.isAutomatic())
        parts.viewpoint.stacking = canvas::chooseStacking(*parts.subject, parts.viewpoint);
    parts.rebuild();
}

void GraphView::setSnapshot(std::shared_ptr<const Snapshot> snapshot)
{
    Parts& parts = *m_parts;
    // A snapshot with no values reports on a run in progress, which the eye could not follow.
    const std::shared_ptr<const Snapshot>& previous = parts.annotations.snapshot;
    const bool follows = snapshot && !snapshot->values.empty() &&
                         (!previous || previous->values.empty() || previous->position != snapshot->position ||
                          previous->stop.reason != snapshot->stop.reason);
    parts.annotations.snapshot = std::move(snapshot);
    parts.annotate();
    if (!follows || !parts.scene)
        return;
    const Place place = placeOf(*parts.subject->graph, parts.annotations.snapshot->position);
    if (parts.viewpoint.entered && place.node && !liesIn(*place.node, *parts.viewpoint.entered))
        parts.showFromStart(nullptr);
    if (const int box = parts.scene->marks().current; box >= 0)
        parts.camera.bringIntoView(canvas::handleOf(parts.scene->diagram().boxes[box]) | parts.scene->failureRect());
}

void GraphView::setBreakpoints(std::set<NodeId> nodes)
{
    m_parts->annotations.breakpoints = std::move(nodes);
    m_parts->annotate();
}

void GraphView::setFindings(std::map<NodeId, QString> titles)
{
    m_parts->annotations.findings = std::move(titles);
    m_parts->annotate();
}

void GraphView::selectNode(NodeId node)
{
    if (selectedNode() == node)
        return;
    clearSelection();
    if (!m_parts->findNode(node))
        return;
    m_parts->annotations.selectedNode = node;
    m_parts->annotate();
    revealNode(node);
}

void GraphView::selectValue(ValueId value)
{
    Parts& parts = *m_parts;
    if (parts.annotations.selectedValue == value)
        return;
    clearSelection();
    const Value* chosen = parts.subject ? parts.subject->graph->value(value) : nullptr;
    if (!chosen || !chosen->node())
        return;
    const Value& original = parts.subject->folding.original(*chosen);
    const bool isInline = parts.subject->folding.role(original) != canvas::Role::Shown && !original.uses().empty();
    const Node& holder = isInline ? *original.uses()[0].user : *original.node();
    parts.uncover(holder);
    const canvas::Diagram& diagram = parts.scene->diagram();
    const int port = diagram.find({canvas::Key::Kind::Entry, original.id()});
    const int box = port >= 0 ? port : diagram.standIn(holder);
    parts.annotations.selectedValue = value;
    parts.annotations.selectedKey = box >= 0 ? diagram.boxes[box].key : canvas::Key{};
    parts.annotate();
    parts.bringCloser(box);
}

void GraphView::clearSelection()
{
    m_parts->annotations.selectedNode.reset();
    m_parts->annotations.selectedValue.reset();
    m_parts->annotations.selectedKey = {};
    m_parts->annotate();
}

std::optional<NodeId> GraphView::selectedNode() const
{
    return m_parts->annotations.selectedNode;
}

std::optional<ValueId> GraphView::selectedValue() const
{
    const std::optional<NodeId> id = selectedNode();
    if (const Node* node = id ? m_parts->findNode(*id) : nullptr; node && !node->outputs().empty())
        return node->output()->id();
    return m_parts->annotations.selectedValue;
}

void GraphView::revealNode(NodeId node)
{
    if (const Node* found = m_parts->findNode(node)) {
        m_parts->uncover(*found);
        m_parts->bringCloser(m_parts->scene->diagram().standIn(*found));
    }
}

void GraphView::enter(std::optional<NodeId> frame)
{
    const Node* node = frame ? m_parts->findNode(*frame) : nullptr;
    const bool isFrame = node && !node->blocks().empty() && !m_parts->subject->folding.isHidden(*node);
    if (m_parts->subject && (isFrame || !frame))
        m_parts->showFromStart(node);
}

std::optional<NodeId> GraphView::enteredFrame() const
{
    const Node* frame = m_parts->viewpoint.entered;
    return frame ? std::optional(frame->id()) : std::nullopt;
}

void GraphView::expandAll()
{
    Parts& parts = *m_parts;
    if (!parts.subject)
        return;
    parts.viewpoint = canvas::expandedViewpoint(*parts.subject, parts.viewpoint.entered);
    parts.rebuild();
}

void GraphView::resetExpansion()
{
    enter(enteredFrame());
}

void GraphView::fit()
{
    m_parts->camera.fit();
}

void GraphView::zoomIn()
{
    setZoom(zoom() * ZoomStep);
}

void GraphView::zoomOut()
{
    setZoom(zoom() / ZoomStep);
}

void GraphView::setZoom(double zoom)
{
    m_parts->camera.zoomAt(zoom, QRectF(viewport()->rect()).center());
}

double GraphView::zoom() const
{
    return m_parts->camera.zoom();
}

void GraphView::setShapeArithmeticShown(bool shown)
{
    Parts& parts = *m_parts;
    if (std::exchange(parts.showsArithmetic, shown) == shown || !parts.subject)
        return;
    // In place, since the panels hold on to the names.
    parts.subject->folding = canvas::Folding(*parts.subject->graph, shown);
    parts.subject->grouping = canvas::Grouping(*parts.subject->graph, parts.subject->folding);
    const Node* entered = parts.viewpoint.entered;
    parts.showFromStart(entered && !parts.subject->folding.isHidden(*entered) ? entered : nullptr);
    emit hiddenNodesChanged();
}

bool GraphView::isShapeArithmeticShown() const
{
    return m_parts->showsArithmetic;
}

std::set<NodeId> GraphView::hiddenNodes() const
{
    std::set<NodeId> hidden;
    if (const canvas::Subject* subject = m_parts->subject.get()) {
        forEachNode(*subject->graph->root(), [&](const Node& node) {
            if (subject->folding.isHidden(node))
                hidden.insert(node.id());
        });
    }
    return hidden;
}

const DisplayNames& GraphView::names() const
{
    static const DisplayNames none;
    return m_parts->subject ? m_parts->subject->names : none;
}

QRect GraphView::nodeRect(NodeId node) const
{
    const Node* found = m_parts->findNode(node);
    const int box = found ? m_parts->scene->diagram().standIn(*found) : -1;
    return box < 0 ? QRect() : mapFromScene(canvas::handleOf(m_parts->scene->diagram().boxes[box])).boundingRect();
}

void GraphView::paintEvent(QPaintEvent* event)
{
    if (m_parts->scene)
        QGraphicsView::paintEvent(event);
    else
        QPainter(viewport()).fillRect(viewport()->rect(), Theme::colors().canvas);
}

void GraphView::resizeEvent(QResizeEvent* event)
{
    QGraphicsView::resizeEvent(event);
    if (m_parts)
        m_parts->camera.viewResized();
}

void GraphView::scrollContentsBy(int dx, int dy)
{
    QGraphicsView::scrollContentsBy(dx, dy);
    if (m_parts)
        m_parts->minimap->followCamera();
}

} // namespace backstep
