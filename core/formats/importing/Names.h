#pragma once

#include "core/ir/Graph.h"

namespace backstep::importing {

/// Who keeps a name that two want, the strongest first.
enum class Claim : std::uint8_t {
    /// The graph's inputs, outputs and initializers.
    Interface,
    /// Other names that the file spells, in the main graph and below it.
    MainGraph,
    Subgraph,
    Invented,
};

/// Collects the names that values and nodes should have, and gives them out when all are known.
class Names {
public:
    /// A value keeps the first of its strongest claims.
    void claim(const Value* value, std::string name, Claim strength);
    void claim(const Node* node, std::string name, Claim strength);
    bool isInvented(const Node* node) const;

    /// A loop's predicate gets the names of its body's inputs, with ".test" after each.
    void apply(Graph& graph) const;

private:
    struct Wish {
        std::string name;
        Claim strength = Claim::Invented;
    };

    std::map<ValueId, Wish> m_values;
    std::map<NodeId, Wish> m_nodes;
};

} // namespace backstep::importing
