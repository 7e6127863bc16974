#include "ui/canvas/diagram/Composition.h"

#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/Viewpoints.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

std::shared_ptr<const Subject> subjectFor(const DiagramRequest& request, const std::shared_ptr<const Subject>& before)
{
    Unfolded unfolded = request.unfolded;
    for (const auto& [anchor, position] : request.arrangement.positions) {
        if (anchor.kind == Anchor::Kind::Node)
            unfolded.nodes.insert(anchor.id);
        else if (anchor.kind == Anchor::Kind::Entry)
            unfolded.values.insert(anchor.id);
    }
    const bool foldsAlike = before && before->graph == request.graph &&
                            before->showsArithmetic == request.showsArithmetic && before->unfolded == unfolded;
    if (foldsAlike && before->inference == request.inference)
        return before;
    const auto subject = foldsAlike
                             ? std::make_shared<Subject>(*before)
                             : std::make_shared<Subject>(request.graph, request.showsArithmetic, std::move(unfolded));
    subject->inference = request.inference;
    return subject;
}

/// A group's key names its first node, so an edit can change the key. This finds the group's key before the edit: that
/// of the group of the same depth around one of its nodes.
std::optional<Key> formerKey(const Key& group, const Subject& subject, const Subject& before)
{
    const Block& block = *subject.graph->node(group.id)->block();
    for (auto at = std::ranges::find(block.nodes(), group.id, &Node::id); at != block.nodes().end(); ++at) {
        const Node* old = findNode(*before.graph, (*at)->id());
        if (!old || before.folding.isHidden(*old))
            continue;
        for (const Key& key : before.grouping.around(*old)) {
            if (key.kind == Key::Kind::Group && key.detail == group.detail &&
                before.graph->node(key.id)->block() == old->block())
                return key;
        }
        break;
    }
    return std::nullopt;
}

/// Lets a group that has a new key keep its place, and the places inside it.
void inheritPlaces(const Key& former, const Key& key, LayoutMemory& memory)
{
    if (const auto inside = memory.find({former, 0}); inside != memory.end())
        memory.try_emplace({key, 0}, inside->second);
    for (auto& [section, remembered] : memory) {
        if (const auto place = remembered.boxes.find(former); place != remembered.boxes.end())
            remembered.boxes.try_emplace(key, place->second);
    }
}

void openNewFrames(const Subject& subject, Composition& composition)
{
    std::set<Key>& open = composition.viewpoint.open;
    for (const Key& key : subject.grouping.everything()) {
        if (!composition.known.insert(key).second)
            continue;
        const std::optional<Key> former =
            key.kind == Key::Kind::Group ? formerKey(key, subject, *composition.subject) : std::nullopt;
        if (former)
            inheritPlaces(*former, key, composition.memory);
        if (!former || open.contains(*former))
            open.insert(key);
    }
}

/// Null where the frame is gone, or would hide something that is to be uncovered.
const Node* enteredFrame(const DiagramRequest& request, const Subject& subject)
{
    const Node* frame = request.entered ? findNode(*subject.graph, *request.entered) : nullptr;
    if (!frame || frame->blocks().empty() || subject.folding.isHidden(*frame))
        return nullptr;
    const bool holdsAll = std::ranges::all_of(request.uncovered, [&](NodeId id) {
        const Node* node = findNode(*subject.graph, id);
        return !node || liesIn(*node, *frame);
    });
    return holdsAll ? frame : nullptr;
}

} // namespace

const Node* findNode(const Graph& graph, NodeId id)
{
    const Node* node = graph.node(id);
    return node && node->block() ? node : nullptr;
}

Diagram compose(const DiagramRequest& request, Composition& composition)
{
    const std::shared_ptr<const Subject> subject = subjectFor(request, composition.subject);
    Viewpoint& viewpoint = composition.viewpoint;
    const Node* entered = enteredFrame(request, *subject);
    const bool startsOver = request.opening != DiagramRequest::Opening::AsBefore || (viewpoint.entered && !entered);
    if (startsOver) {
        viewpoint = request.opening == DiagramRequest::Opening::Everything ? expandedViewpoint(*subject, entered)
                                                                           : firstViewpoint(*subject, entered);
        composition.known = subject->grouping.everything();
    } else if (subject != composition.subject) {
        openNewFrames(*subject, composition);
    }
    composition.subject = subject;
    viewpoint.entered = entered;
    viewpoint.positions = request.arrangement.positions;
    viewpoint.ordered = request.ordered;
    for (const auto& [anchor, isOpen] : request.arrangement.expanded) {
        if (isOpen)
            viewpoint.open.insert(Key::of(anchor));
        else
            viewpoint.open.erase(Key::of(anchor));
    }
    const std::size_t openBefore = viewpoint.open.size();
    for (const NodeId id : request.uncovered) {
        if (const Node* node = findNode(*subject->graph, id))
            viewpoint.open.merge(subject->grouping.around(*node));
    }
    if (request.choosesStacking && !startsOver)
        viewpoint.stacking = chooseStacking(*subject, viewpoint);
    if (startsOver || request.forgetsPlaces || viewpoint.open.size() != openBefore)
        composition.memory.clear();
    for (auto& [section, remembered] : composition.memory) {
        for (const Key& key : request.displaced)
            remembered.boxes.erase(key);
    }
    return layOutDiagram(*subject, viewpoint, composition.memory);
}

} // namespace backstep::canvas
