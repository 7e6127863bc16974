#include "ui/canvas/view/Selector.h"

#include "ui/canvas/GraphView.h"
#include "ui/canvas/scene/BoxPainter.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace backstep::canvas {
namespace {

void bringCloser(Stage& stage, int box)
{
    if (box <= 0)
        return;
    const Box& target = stage.scene()->diagram().boxes[box];
    const std::vector<int>& created = target.node ? stage.created.nodes : stage.created.values;
    if (std::ranges::count(created, target.key.id) == 0 || !stage.camera.visibleRect().intersects(handleOf(target)))
        stage.camera.bringCloser(handleOf(target));
}

/// The node that must be visible for a value to be visible.
const Node& holderOf(const Value& value, const Stage& stage)
{
    if (!stage.isCurrent())
        return *value.node();
    const Folding& folding = stage.scene()->subject().folding;
    const Value& original = folding.original(value);
    const bool isInline = folding.role(original) != Role::Shown && !original.uses().empty();
    return isInline ? *original.uses()[0].user : *original.node();
}

std::set<const Box*> wiredTo(const Diagram& diagram, int box)
{
    std::set<const Box*> others;
    for (const Wire& wire : diagram.wires) {
        if (wire.from.box == box || wire.to.box == box)
            others.insert(&diagram.boxes[wire.from.box == box ? wire.to.box : wire.from.box]);
    }
    return others;
}

QPointF selectionPoint(const Box& box)
{
    return (box.kind == Box::Kind::Frame ? disclosureSpot(box) : box.rect).center();
}

} // namespace

std::vector<NodeId> Selector::selectedNodes() const
{
    std::vector<NodeId> nodes;
    std::set<NodeId> seen;
    const auto add = [&](const Node* node) {
        if (node && seen.insert(node->id()).second)
            nodes.push_back(node->id());
    };
    for (const Key& key : m_stage.annotations.selection.keys) {
        if (key.kind == Key::Kind::Node)
            add(m_stage.findNode(key.id));
        else if (key.kind == Key::Kind::Group && m_stage.isCurrent())
            std::ranges::for_each(m_stage.scene()->subject().grouping.nodesOf(*m_stage.findNode(key.id)->block(), key),
                                  add);
    }
    return nodes;
}

std::optional<NodeId> Selector::selectedNode() const
{
    const std::vector<NodeId> nodes = selectedNodes();
    return nodes.empty() ? std::nullopt : std::optional(nodes.back());
}

std::optional<ValueId> Selector::selectedValue() const
{
    const std::optional<NodeId> id = selectedNode();
    if (const Node* node = id ? m_stage.findNode(*id) : nullptr; node && !node->outputs().empty())
        return node->output()->id();
    return m_stage.annotations.selection.value;
}

void Selector::selectNodes(const std::vector<NodeId>& nodes)
{
    std::vector<NodeId> present;
    std::ranges::copy_if(nodes, std::back_inserter(present), [&](NodeId id) { return m_stage.findNode(id); });
    m_stage.annotations.selection = {};
    std::ranges::transform(present, std::back_inserter(m_stage.annotations.selection.keys), Key::ofNode);
    m_stage.annotate();
    if (!present.empty())
        reveal(present, true);
}

void Selector::selectValue(ValueId value)
{
    if (m_stage.annotations.selection.value == value)
        return;
    clear();
    const Value* chosen = m_stage.request.graph ? m_stage.request.graph->value(value) : nullptr;
    if (!chosen || !chosen->node())
        return;
    m_stage.annotations.selection.value = value;
    if (const Node& holder = holderOf(*chosen, m_stage); &holder != m_stage.request.graph->root()->paramNode())
        m_stage.view.expander().uncover({holder.id()}, false);
    m_stage.whenLaidOut([this, value] {
        const Value* shown = m_stage.request.graph->value(value);
        if (!shown || m_stage.annotations.selection.value != value)
            return;
        const Diagram& diagram = m_stage.scene()->diagram();
        const int port = diagram.find({Key::Kind::Entry, m_stage.scene()->subject().folding.original(*shown).id()});
        if (port >= 0)
            m_stage.annotations.selection.keys = {diagram.boxes[port].key};
        m_stage.annotate();
        bringCloser(m_stage, port >= 0 ? port : diagram.standIn(holderOf(*shown, m_stage)));
    });
}

void Selector::clear()
{
    m_stage.annotations.selection = {};
    m_stage.annotate();
}

void Selector::reveal(const std::vector<NodeId>& nodes, bool unfolds)
{
    m_stage.view.expander().uncover(nodes, unfolds);
    m_stage.whenLaidOut([this, id = nodes.back()] {
        if (const Node* node = m_stage.findNode(id))
            bringCloser(m_stage, m_stage.scene()->diagram().standIn(*node));
    });
}

void Selector::select(Selection selection)
{
    m_stage.annotations.selection = std::move(selection);
    m_stage.annotate();
    const std::optional<NodeId> node = selectedNode();
    const std::optional<ValueId> value = m_stage.annotations.selection.value;
    if (node)
        emit m_stage.view.nodeSelected(*node);
    else if (value)
        emit m_stage.view.valueSelected(*value);
    else if (m_stage.annotations.selection.keys.empty())
        emit m_stage.view.selectionCleared();
}

void Selector::choose(const Hit& hit)
{
    Selection selection;
    if (hit.box)
        selection.keys = {hit.box->key};
    if (const Value* value = hit.box && !hit.box->isPort() ? nullptr : hit.value())
        selection.value = value->id();
    if (hit.wire && hit.wire->use.user && m_stage.request.unfolded.isEditable)
        selection.wire = {hit.wire->use.user->id(), hit.wire->use.position};
    select(std::move(selection));
}

void Selector::move(const QPointF& direction)
{
    const Box* selected = m_stage.selectedBox();
    const DiagramScene* scene = m_stage.scene();
    const QRectF seen = m_stage.camera.visibleRect();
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
        if (box.key.kind != Key::Kind::None && (ahead > 1 || !selected) && distance < shortest) {
            nearest = &box;
            shortest = distance;
        }
    }
    if (!nearest)
        return;
    m_stage.camera.bringIntoView(handleOf(*nearest));
    choose({.box = nearest});
}

} // namespace backstep::canvas
