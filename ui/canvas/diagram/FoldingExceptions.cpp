// What an editor must show, though a reader would not miss it.
#include "ui/canvas/diagram/Folding.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

/// More are the buffers of an imported model, and not something that the user is about to wire.
constexpr std::size_t MostUnreadParametersShown = 4;

bool isUnread(const Value* value)
{
    return value->uses().empty();
}

bool isUnfinished(const Block& block)
{
    const auto lacksOperand = [](const Node* node) { return std::ranges::any_of(node->inputs(), &Value::isMissing); };
    return lacksOperand(block.returnNode()) || std::ranges::any_of(block.nodes(), lacksOperand);
}

} // namespace

void Folding::keep(const Node& node)
{
    for (const Node* kept = &node; kept; kept = kept->block()->owner())
        m_kept[kept->id()] = true;
}

void Folding::keepUnfolded(const Graph& graph, const Unfolded& unfolded)
{
    std::vector<const Node*> loops;
    forEachNode(*graph.root(), [&](const Node& node) {
        // What an exporter has left lying around is not the user's work.
        const bool isLoose = node.provenance().sourceOp.empty() && std::ranges::all_of(node.outputs(), isUnread);
        if (isLoose || unfolded.nodes.contains(node.id()))
            keep(node);
        if (node.op() == op::While)
            loops.push_back(&node);
    });
    for (const Node* loop : loops) {
        const Block& predicate = *loop->blocks()[0];
        const auto chosen = unfolded.predicates.find(loop->id());
        const bool isWanted = chosen == unfolded.predicates.end()
                                  ? std::ranges::any_of(predicate.nodes(), [this](auto* node) { return isKept(*node); })
                                  : chosen->second;
        const bool isOpen = isWanted || isUnfinished(predicate);
        if (isOpen)
            m_openPredicates.insert(loop->id());
        for (const Node* node : predicate.nodes())
            m_kept[node->id()] = isOpen && (isKept(*node) || node->op() != op::Constant);
    }
    std::vector<ValueId> unread;
    for (const Value* input : graph.root()->inputs()) {
        if (input->isParameter() && isUnread(input))
            unread.push_back(input->id());
    }
    if (unread.size() <= MostUnreadParametersShown)
        m_keptValues.insert(unread.begin(), unread.end());
}

} // namespace backstep::canvas
