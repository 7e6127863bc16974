#include "ui/canvas/view/Expander.h"

#include "ui/canvas/GraphView.h"

#include <algorithm>

namespace backstep::canvas {

void Expander::enter(NodeId frame)
{
    if (const Node* node = m_stage.findNode(frame); node && !node->blocks().empty())
        m_stage.showFromStart(frame);
}

void Expander::toggle(const Key& key)
{
    if (!m_stage.scene() || (m_stage.request.entered && key == Key::ofNode(*m_stage.request.entered)))
        return;
    m_stage.request.arrangement.expanded[key.anchor()] = !m_stage.viewpoint().open.contains(key);
    m_stage.request.forgetsPlaces = true;
    m_stage.refresh(key);
    emit m_stage.view.expansionChanged(m_stage.request.arrangement.expanded);
}

void Expander::expandAll()
{
    m_stage.request.opening = DiagramRequest::Opening::Everything;
    m_stage.request.arrangement.expanded.clear();
    m_stage.refresh();
    emit m_stage.view.expansionChanged({});
}

void Expander::resetExpansion()
{
    m_stage.request.arrangement.expanded.clear();
    m_stage.request.unfolded = {.isEditable = m_stage.isEditable()};
    m_stage.showFromStart(enteredFrame());
    emit m_stage.view.expansionChanged({});
}

void Expander::uncover(const std::vector<NodeId>& nodes, bool unfolds)
{
    const auto isOnShow = [&](NodeId id) {
        const int box = m_stage.scene()->diagram().boxOfNode[id];
        return box >= 0 && m_stage.scene()->diagram().boxes[box].key == Key::ofNode(id);
    };
    if (!m_stage.isLayingOut() && std::ranges::all_of(nodes, isOnShow))
        return;
    m_stage.request.uncovered = nodes;
    if (unfolds && m_stage.request.unfolded.isEditable)
        m_stage.request.unfolded.nodes.insert(nodes.begin(), nodes.end());
    m_stage.refresh();
}

void Expander::setPredicateOpen(NodeId loop, bool isOpen)
{
    m_stage.request.unfolded.predicates[loop] = isOpen;
    m_stage.request.forgetsPlaces = true;
    m_stage.refresh(Key::ofNode(loop));
}

void Expander::setShapeArithmeticShown(bool shown)
{
    if (std::exchange(m_stage.request.showsArithmetic, shown) != shown)
        m_stage.showFromStart(enteredFrame());
}

std::set<NodeId> Expander::hiddenNodes() const
{
    std::set<NodeId> hidden;
    if (const DiagramScene* scene = m_stage.scene()) {
        forEachNode(*scene->subject().graph->root(), [&](const Node& node) {
            if (scene->subject().folding.isHidden(node))
                hidden.insert(node.id());
        });
    }
    return hidden;
}

} // namespace backstep::canvas
