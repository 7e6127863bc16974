#include "core/project/editing/Region.h"

#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

namespace backstep {
namespace {

using NodeSet = std::unordered_set<const Node*>;

NodeSet withDependants(const Block& block, NodeSet found)
{
    for (const Node* node : block.nodes()) {
        if (std::ranges::any_of(readsOf(*node), [&](const Value* read) { return found.contains(read->node()); }))
            found.insert(node);
    }
    return found;
}

NodeSet withDependencies(const Block& block, NodeSet found)
{
    for (auto node = block.nodes().rbegin(); node != block.nodes().rend(); ++node) {
        if (!found.contains(*node))
            continue;
        for (const Value* read : readsOf(**node)) {
            if (read->node()->block() == &block)
                found.insert(read->node());
        }
    }
    return found;
}

void collectOutermost(const Block& block, const NodeSet& selected, std::vector<Node*>& found)
{
    for (Node* node : block.nodes()) {
        if (selected.contains(node)) {
            found.push_back(node);
            continue;
        }
        for (const Block* nested : node->blocks())
            collectOutermost(*nested, selected, found);
    }
}

} // namespace

std::vector<Node*> outermostNodes(const Graph& graph, const std::vector<NodeId>& selection)
{
    NodeSet selected;
    for (const NodeId id : selection)
        selected.insert(&requireNode(graph, id));
    std::vector<Node*> nodes;
    collectOutermost(*graph.root(), selected, nodes);
    if (nodes.empty())
        fail("select some nodes first");
    return nodes;
}

NodeSet downstreamOf(const Node& node)
{
    return withDependants(*node.block(), {&node});
}

NodeSet upstreamOf(const Node& node)
{
    return withDependencies(*node.block(), {&node});
}

Region::Region(const Graph& graph, const std::vector<NodeId>& selection, Gaps gaps)
{
    const std::vector<Node*> selected = outermostNodes(graph, selection);
    m_block = selected.front()->block();
    for (const Node* node : selected) {
        if (node->block() != m_block)
            fail("'{}' and '{}' are in different blocks", selected.front()->name(), node->name());
        m_members.insert(node);
    }
    if (gaps == Gaps::Filled) {
        const NodeSet upstream = withDependencies(*m_block, m_members);
        m_members = withDependants(*m_block, m_members);
        std::erase_if(m_members, [&](const Node* node) { return !upstream.contains(node); });
    }
    for (Node* node : m_block->nodes()) {
        if (isConstant(*node) && isReadOnlyHere(*node->output()))
            m_members.insert(node);
        if (m_members.contains(node))
            m_nodes.push_back(node);
    }
}

bool Region::contains(const Node& node) const
{
    return m_members.contains(ancestorIn(*m_block, node));
}

bool Region::isReadOnlyHere(const Value& value) const
{
    return !value.uses().empty() &&
           std::ranges::all_of(value.uses(), [&](const Use& use) { return contains(*use.user); });
}

std::vector<Value*> Region::reads() const
{
    std::vector<Value*> found;
    std::unordered_set<const Value*> seen;
    for (const Node* node : m_nodes) {
        for (Value* read : readsOf(*node)) {
            if (!m_members.contains(read->node()) && seen.insert(read).second)
                found.push_back(read);
        }
    }
    return found;
}

std::vector<Value*> Region::results(const Value* loss) const
{
    std::vector<Value*> found;
    for (const Node* node : m_nodes) {
        // A loop's counter, or the indices beside `top_k`'s values, are no results where the rest is what is wanted.
        const bool isUnread =
            std::ranges::all_of(node->outputs(), [](const Value* value) { return value->uses().empty(); });
        for (Value* output : node->outputs()) {
            if (isUnread || output == loss || (!output->uses().empty() && !isReadOnlyHere(*output)))
                found.push_back(output);
        }
    }
    return found;
}

void Region::moveTo(Block& target)
{
    for (auto node = m_nodes.rbegin(); node != m_nodes.rend(); ++node)
        (*node)->detach();
    for (Node* node : m_nodes)
        target.appendNode(node);
    m_block = &target;
}

} // namespace backstep
