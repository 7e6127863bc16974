#pragma once

#include "core/ir/Graph.h"

namespace backstep::importing {

/// The nodes, values and ports that a graph's outputs need, with whatever can stop the run.
class Liveness {
public:
    using NodeTest = std::function<bool(const Node&)>;

    /// The nodes that `isWanted` accepts are live too.
    explicit Liveness(const Graph& graph, const NodeTest& isWanted = {});

    bool isLive(const Value* value) const;
    /// A node that was made since is not.
    bool isLive(const Node* node) const { return node->id() < countOf(m_nodes) && m_nodes[node->id()]; }

    /// Removes the nodes, results, arguments and carried values that are not live.
    void sweep(Block& block) const;

private:
    void keep(const Node& node);
    void follow(const Value& value);

    std::vector<bool> m_values;
    std::vector<bool> m_nodes;
    std::vector<Value*> m_pending;
};

bool isUpdate(const Node& node);
/// Removes every `update`, and what serves nothing else.
void removeUpdates(Graph& graph);

} // namespace backstep::importing
