#pragma once

#include "core/project/editing/Edits.h"

namespace backstep {

// These fail on an id that is stale.
Node& requireNode(const Graph& graph, NodeId id);
/// Not `missing` or `none`.
Value& requireValue(const Graph& graph, ValueId id);
Block& requireBlock(const Graph& graph, BlockId id);
/// A `while`, `if` or `call`.
Node& requireFrame(const Graph& graph, NodeId id);

/// By value id, for the project's inputs.
std::vector<Type> inferredTypes(const Project& project);

/// A project while an edit works on it. If the edit fails, the draft is thrown away, so it may stop anywhere.
class Draft {
public:
    explicit Draft(Project original) : project(std::move(original)) {}

    /// The draft's own copy, made when it is first asked for.
    Graph& graph();
    /// Fails for the hidden nodes that hold the inputs and outputs of a block.
    Node& node(NodeId id);
    Value& value(ValueId id) { return requireValue(graph(), id); }
    Block& block(BlockId id) { return requireBlock(graph(), id); }
    /// Null if it is the first output, as by default.
    Value* loss() { return graph().findValue(project.options.loss); }

    /// Changes what marks and the arrangement refer to. `successor` gives nothing for what is to be dropped.
    void reanchor(const std::function<std::optional<Anchor>(const Anchor&)>& successor);

    /// Its graph is always the latest.
    Project project;
    /// Unless this is set, a constant is removed when the edit removes its last reader.
    bool keepsUnreadConstants = false;

private:
    std::shared_ptr<Graph> m_graph;
};

/// The node, and then its outputs.
Created createdNode(const Node& node);
/// "1 node", "3 nodes"
std::string countedNodes(const edits::Nodes& nodes);

} // namespace backstep
