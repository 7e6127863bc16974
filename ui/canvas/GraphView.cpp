#include "ui/canvas/GraphView.h"

#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/view/GraphViewParts.h"
#include "ui/theme/Theme.h"

#include <QPainter>

#include <algorithm>

namespace backstep {
namespace {

constexpr double ZoomStep = 1.25;

void bringCloser(canvas::Stage& stage, int box)
{
    if (box <= 0)
        return;
    const canvas::Box& target = stage.scene()->diagram().boxes[box];
    const std::vector<int>& created = target.node ? stage.created.nodes : stage.created.values;
    if (std::ranges::count(created, target.key.id) == 0 ||
        !stage.camera.visibleRect().intersects(canvas::handleOf(target)))
        stage.camera.bringCloser(canvas::handleOf(target));
}

void reveal(canvas::Stage& stage, const std::vector<NodeId>& nodes, bool unfolds)
{
    stage.uncover(nodes, unfolds);
    stage.whenLaidOut([&stage, id = nodes.back()] {
        if (const Node* node = stage.findNode(id))
            bringCloser(stage, stage.scene()->diagram().standIn(*node));
    });
}

/// The node that must be on show for a value to be.
const Node& holderOf(const Value& value, const canvas::Stage& stage)
{
    if (!stage.isCurrent())
        return *value.node();
    const canvas::Folding& folding = stage.scene()->subject().folding;
    const Value& original = folding.original(value);
    const bool isInline = folding.role(original) != canvas::Role::Shown && !original.uses().empty();
    return isInline ? *original.uses()[0].user : *original.node();
}

/// Ids return after an undo, and must not bring their past with them.
void forgetWhatIsGone(canvas::Stage& stage)
{
    const Graph& graph = *stage.wish.graph;
    canvas::Unfolded& unfolded = stage.wish.unfolded;
    std::erase_if(unfolded.nodes, [&](NodeId id) { return !stage.findNode(id); });
    std::erase_if(unfolded.values, [&](ValueId id) { return !graph.value(id); });
    canvas::Selection& selection = stage.annotations.selection;
    std::erase_if(selection.keys, [&](const canvas::Key& key) {
        if (key.kind == canvas::Key::Kind::Entry)
            return !graph.value(key.id);
        const Node* node = stage.findNode(key.id);
        // An exit is known by its position, which may now be another's.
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
    canvas::Unfolded& unfolded = stage.wish.unfolded;
    unfolded.nodes.insert(created.nodes.begin(), created.nodes.end());
    unfolded.values.insert(created.values.begin(), created.values.end());
    for (const canvas::Key& key : stage.annotations.selection.keys) {
        if (key.kind == canvas::Key::Kind::Node)
            unfolded.nodes.insert(key.id);
    }
    for (const NodeId id : created.nodes) {
        const Node* loop = stage.findNode(id);
        // Or it would close under the user's hands as soon as it is wired.
        if (loop && loop->op() == op::While && loop->blocks()[0]->outputs()[0]->isMissing())
            unfolded.predicates[id] = true;
    }
}

} // namespace

GraphView::GraphView(QWidget* parent) : QAbstractScrollArea(parent)
{
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName(tr("Graph"));
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    viewport()->setMouseTracking(true);
    // Not in the initialiser list: the calls above already send events, which look for the parts.
    m_parts = std::make_unique<Parts>(*this);
    connect(&Theme::instance(), &Theme::changed, this, [this] { m_parts->stage.annotate(); });
}

GraphView::~GraphView()
{
    m_parts.reset();
}

void GraphView::setGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement)
{
    m_parts->editor.cancel();
    m_parts->stage.reset(std::move(graph), arrangement);
}

void GraphView::setEditedGraph(std::shared_ptr<const Graph> graph, const Arrangement& arrangement,
                               const Created& created)
{
    canvas::Stage& stage = m_parts->stage;
    if (!graph || !stage.wish.graph) {
        setGraph(std::move(graph), arrangement);
        return;
    }
    if (graph == stage.wish.graph && arrangement.positions == stage.wish.arrangement.positions && created.nodes.empty())
        return;
    m_parts->editor.cancel();
    if (std::exchange(stage.wish.graph, graph) != graph) {
        stage.annotations.snapshot.reset();
        stage.annotations.findings.clear();
    }
    stage.wish.arrangement.positions = arrangement.positions;
    stage.isEdited = true;
    stage.created = created;
    stage.camera.stayPut();
    forgetWhatIsGone(stage);
    unfoldWhatIsNew(stage, created);
    stage.refresh();
}

bool GraphView::isLayingOut() const
{
    return m_parts->stage.isLayingOut();
}

void GraphView::setInference(std::shared_ptr<const Inference> inference)
{
    canvas::Stage& stage = m_parts->stage;
    // Between an edit and its inference, the old types are better than a flicker.
    if (!stage.wish.graph || stage.wish.inference == inference || (!inference && stage.isEdited))
        return;
    stage.wish.inference = std::move(inference);
    // Types widen the nodes.
    stage.wish.forgetsPlaces |= !stage.isEdited;
    stage.wish.choosesStacking |= !stage.isEdited && stage.camera.isAutomatic();
    stage.refresh();
}

void GraphView::setSnapshot(std::shared_ptr<const Snapshot> snapshot)
{
    canvas::Stage& stage = m_parts->stage;
    // A snapshot with no values reports on a run in progress, which the eye could not follow.
    const std::shared_ptr<const Snapshot>& previous = stage.annotations.snapshot;
    const bool follows = snapshot && !snapshot->values.empty() &&
                         (!previous || previous->values.empty() || previous->position != snapshot->position ||
                          previous->stop.reason != snapshot->stop.reason);
    stage.annotations.snapshot = std::move(snapshot);
    stage.annotate();
    if (!follows || !stage.wish.graph)
        return;
    const Place place = placeOf(*stage.wish.graph, stage.annotations.snapshot->position);
    const Node* entered = stage.wish.entered ? stage.findNode(*stage.wish.entered) : nullptr;
    if (entered && place.node && !canvas::liesIn(*place.node, *entered))
        stage.showFromStart(std::nullopt);
    stage.whenLaidOut([&stage] {
        const canvas::DiagramScene& scene = *stage.scene();
        if (const int box = scene.marks().current; box >= 0)
            stage.camera.bringIntoView(canvas::handleOf(scene.diagram().boxes[box]) |
                                       (scene.marks().failed >= 0 ? scene.calloutRect() : QRectF()));
    });
}

void GraphView::setBreakpoints(std::set<NodeId> nodes)
{
    m_parts->stage.annotations.breakpoints = std::move(nodes);
    m_parts->stage.annotate();
}

void GraphView::setFindings(std::map<NodeId, QString> titles)
{
    m_parts->stage.annotations.findings = std::move(titles);
    m_parts->stage.annotate();
}

void GraphView::setKernels(std::map<NodeId, std::pair<int, QString>> kernels)
{
    m_parts->stage.annotations.kernels = std::move(kernels);
    m_parts->stage.annotate();
}

void GraphView::selectNode(NodeId node)
{
    if (selectedNode() != node)
        selectNodes({node});
}

void GraphView::selectNodes(const std::vector<NodeId>& nodes)
{
    canvas::Stage& stage = m_parts->stage;
    std::vector<NodeId> present;
    std::ranges::copy_if(nodes, std::back_inserter(present), [&](NodeId id) { return stage.findNode(id); });
    stage.annotations.selection = {};
    std::ranges::transform(present, std::back_inserter(stage.annotations.selection.keys), canvas::Key::ofNode);
    stage.annotate();
    if (!present.empty())
        reveal(stage, present, true);
}

void GraphView::selectValue(ValueId value)
{
    canvas::Stage& stage = m_parts->stage;
    if (stage.annotations.selection.value == value)
        return;
    clearSelection();
    const Value* chosen = stage.wish.graph ? stage.wish.graph->value(value) : nullptr;
    if (!chosen || !chosen->node())
        return;
    stage.annotations.selection.value = value;
    if (const Node& holder = holderOf(*chosen, stage); &holder != stage.wish.graph->root()->paramNode())
        stage.uncover({holder.id()}, false);
    stage.whenLaidOut([&stage, value] {
        const Value* shown = stage.wish.graph->value(value);
        if (!shown || stage.annotations.selection.value != value)
            return;
        const canvas::Diagram& diagram = stage.scene()->diagram();
        const int port =
            diagram.find({canvas::Key::Kind::Entry, stage.scene()->subject().folding.original(*shown).id()});
        if (port >= 0)
            stage.annotations.selection.keys = {diagram.boxes[port].key};
        stage.annotate();
        bringCloser(stage, port >= 0 ? port : diagram.standIn(holderOf(*shown, stage)));
    });
}

void GraphView::clearSelection()
{
    m_parts->stage.annotations.selection = {};
    m_parts->stage.annotate();
}

std::optional<NodeId> GraphView::selectedNode() const
{
    const std::vector<NodeId> nodes = selectedNodes();
    return nodes.empty() ? std::nullopt : std::optional(nodes.back());
}

std::vector<NodeId> GraphView::selectedNodes() const
{
    const canvas::Stage& stage = m_parts->stage;
    std::vector<NodeId> nodes;
    std::set<NodeId> seen;
    const auto add = [&](const Node* node) {
        if (node && seen.insert(node->id()).second)
            nodes.push_back(node->id());
    };
    for (const canvas::Key& key : stage.annotations.selection.keys) {
        if (key.kind == canvas::Key::Kind::Node)
            add(stage.findNode(key.id));
        else if (key.kind == canvas::Key::Kind::Group && stage.isCurrent())
            std::ranges::for_each(stage.scene()->subject().grouping.nodesOf(*stage.findNode(key.id)->block(), key),
                                  add);
    }
    return nodes;
}

std::optional<ValueId> GraphView::selectedValue() const
{
    const std::optional<NodeId> id = selectedNode();
    if (const Node* node = id ? m_parts->stage.findNode(*id) : nullptr; node && !node->outputs().empty())
        return node->output()->id();
    return m_parts->stage.annotations.selection.value;
}

void GraphView::revealNode(NodeId node)
{
    if (m_parts->stage.findNode(node))
        reveal(m_parts->stage, {node}, false);
}

void GraphView::enter(std::optional<NodeId> frame)
{
    const Node* node = frame ? m_parts->stage.findNode(*frame) : nullptr;
    if (!frame || (node && !node->blocks().empty()))
        m_parts->stage.showFromStart(frame);
}

std::optional<NodeId> GraphView::enteredFrame() const
{
    return m_parts->stage.wish.entered;
}

void GraphView::expandAll()
{
    canvas::Stage& stage = m_parts->stage;
    stage.wish.opening = canvas::Wish::Opening::Everything;
    stage.wish.arrangement.expanded.clear();
    stage.refresh();
    emit expansionChanged({});
}

void GraphView::resetExpansion()
{
    canvas::Stage& stage = m_parts->stage;
    stage.wish.arrangement.expanded.clear();
    stage.wish.unfolded = {.isEditable = isEditable()};
    stage.showFromStart(enteredFrame());
    emit expansionChanged({});
}

void GraphView::fit()
{
    m_parts->stage.camera.fit();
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
    m_parts->stage.camera.zoomAt(zoom, QRectF(viewport()->rect()).center());
}

double GraphView::zoom() const
{
    return m_parts->stage.camera.zoom();
}

void GraphView::setShapeArithmeticShown(bool shown)
{
    if (std::exchange(m_parts->stage.wish.showsArithmetic, shown) != shown)
        m_parts->stage.showFromStart(enteredFrame());
}

bool GraphView::isShapeArithmeticShown() const
{
    return m_parts->stage.wish.showsArithmetic;
}

std::set<NodeId> GraphView::hiddenNodes() const
{
    std::set<NodeId> hidden;
    if (const canvas::DiagramScene* scene = m_parts->stage.scene()) {
        forEachNode(*scene->subject().graph->root(), [&](const Node& node) {
            if (scene->subject().folding.isHidden(node))
                hidden.insert(node.id());
        });
    }
    return hidden;
}

void GraphView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(viewport());
    m_parts->stage.paint(painter);
    m_parts->editor.paint(painter);
}

void GraphView::resizeEvent(QResizeEvent* /*event*/)
{
    if (m_parts)
        m_parts->stage.camera.viewResized();
}

} // namespace backstep
