#pragma once

#include "core/ir/Graph.h"

namespace backstep::importing {

/// The nodes, values and ports that a graph's outputs need, with whatever can stop the run.
class Liveness {
public:
    using NodeTest = std::function<bool(const Node&)>;

    /// An operator that we do not have may have an effect, unless the format says that none has.
    enum class UnknownOperators : std::uint8_t { HaveEffects, ArePure };

    /// The nodes that `isWanted` accepts are live too.
    explicit Liveness(const Graph& graph, const NodeTest& isWanted = {},
                      UnknownOperators unknown = UnknownOperators::HaveEffects);

    /// A value or a node that was made since is not.
    bool isLive(const Value* value) const { return value->id() < countOf(m_values) && m_values[value->id()]; }
    bool isLive(const Node* node) const { return node->id() < countOf(m_nodes) && m_nodes[node->id()]; }

    /// Removes the nodes, results, arguments and carried values that are not live.
    void sweep(const Block& block) const;

private:
    void keep(Node& node);
    void follow(const Value& value);

    std::vector<bool> m_values;
    std::vector<bool> m_nodes;
    std::vector<Value*> m_pending;
};

bool isUpdate(const Node& node);
/// Removes every `update`, and what serves nothing else.
void removeUpdates(Graph& graph);

} // namespace backstep::importing
