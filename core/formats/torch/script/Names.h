#pragma once

#include "core/ir/Graph.h"

namespace backstep::script {

/// Collects names while the graph is built, and gives them out once it is known which values remain.
class Names {
public:
    /// Which of a value's names it gets, and which value gets a name without a suffix. The strongest is first.
    enum class Strength : std::uint8_t { Key, Carried, Variable, Derived };

    /// `depth` counts the submodules around the code that uses this name.
    void wish(const Value* value, const std::string& name, Strength strength, int depth);
    void wish(const Node* node, std::string name) { m_nodes[node->id()] = std::move(name); }
    bool isNamed(const Value* value) const { return m_values.contains(value->id()); }
    /// `result` hands `inner` out of a submodule at `depth`, and takes the names that it has outside.
    void handOut(const Value* inner, const Value* result, int depth);

    /// The graph's inputs keep their names.
    void apply(Graph& graph) const;

private:
    struct Wish {
        std::string name;
        Strength strength = Strength::Derived;
        int depth = 0;
    };

    std::map<ValueId, std::vector<Wish>> m_values;
    std::map<NodeId, std::string> m_nodes;
};

} // namespace backstep::script
