#include "core/project/editing/Draft.h"

#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/jit/Host.h"
#include "core/runtime/program/Inference.h"

namespace backstep {

Node& requireNode(const Graph& graph, NodeId id)
{
    Node* node = graph.node(id);
    if (!node)
        fail("that node is no longer in the graph");
    return *node;
}

Value& requireValue(const Graph& graph, ValueId id)
{
    Value* value = graph.value(id);
    if (!value || !value->node())
        fail("that value is no longer in the graph");
    return *value;
}

Block& requireBlock(const Graph& graph, BlockId id)
{
    const Node* param = graph.node(id);
    if (!param || param->block()->paramNode() != param)
        fail("that block is no longer in the graph");
    return *param->block();
}

Node& requireFrame(const Graph& graph, NodeId id)
{
    Node& node = requireNode(graph, id);
    if (node.blocks().empty())
        fail("'{}' is no loop, branch or named block", node.name());
    return node;
}

std::vector<Type> inferredTypes(const Project& project)
{
    return inferTypes(*project.graph, project.inputs, *requestHost()).types;
}

Graph& Draft::graph()
{
    if (!m_graph)
        project.graph = m_graph = project.graph->clone();
    return *m_graph;
}

Node& Draft::node(NodeId id)
{
    Node& found = requireNode(graph(), id);
    if (isHidden(found))
        fail("the inputs and outputs of a block are changed by their ports");
    return found;
}

void Draft::reanchor(const std::function<std::optional<Anchor>(const Anchor&)>& successor)
{
    const auto rekey = [&](auto& entries) {
        for (const auto& [anchor, entry] : std::exchange(entries, {})) {
            if (const std::optional<Anchor> next = successor(anchor))
                entries.emplace(*next, entry);
        }
    };
    rekey(project.arrangement.positions);
    rekey(project.arrangement.expanded);
    for (Breakpoint& breakpoint : std::exchange(project.marks.breakpoints, {})) {
        if (breakpoint.node) {
            const std::optional<Anchor> next = successor({Anchor::Kind::Node, *breakpoint.node});
            if (!next)
                continue;
            breakpoint.node = next->id;
        }
        project.marks.breakpoints.push_back(std::move(breakpoint));
    }
    for (const ValueId value : std::exchange(project.marks.watches, {})) {
        if (const std::optional<Anchor> next = successor({Anchor::Kind::Entry, value}))
            project.marks.watches.insert(next->id);
    }
    for (const ValueId value : std::exchange(project.exampleInputs, {})) {
        if (const std::optional<Anchor> next = successor({Anchor::Kind::Entry, value}))
            project.exampleInputs.insert(next->id);
    }
}

Created createdNode(const Node& node)
{
    Created created{{node.id()}};
    for (const Value* output : node.outputs())
        created.values.push_back(output->id());
    return created;
}

std::string countedNodes(const edits::Nodes& nodes)
{
    return nodes.size() == 1 ? "1 node" : fmt::format("{} nodes", nodes.size());
}

} // namespace backstep
