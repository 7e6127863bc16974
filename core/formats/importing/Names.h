#pragma once

#include "core/ir/Graph.h"

namespace backstep::importing {

/// With an id after it, this is the name of what waits for its real one.
inline constexpr std::string_view vacatedName = "unnamed ";
// These free the names that values, or everything within a block, got while the graph was being built.
void vacateNames(const std::vector<Value*>& values);
void vacateNames(const Block& block);

/// Gives out `stem`, and then `stem.1`, `stem.2`... The graph's own suffixes would skip those of vacated names.
class Numbering {
public:
    void name(Node& node, const std::string& stem);
    void name(Value& value, const std::string& stem);

private:
    std::map<std::string, int> m_lastOfNodes;
    std::map<std::string, int> m_lastOfValues;
};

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
