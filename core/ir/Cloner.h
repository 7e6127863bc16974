#pragma once

#include "core/ir/Graph.h"

#include <unordered_map>

namespace backstep {

/// Gives the name as it is spelt, even one of digits, if it is free, and else one like it. No other value is renamed.
void nameAsSpelt(Value& value, const std::string& name);

/// Copies nodes into a graph, and remembers which value stands for which.
class Cloner {
public:
    explicit Cloner(Graph& target) : m_target(target) {}

    void map(const Value* original, Value* copy) { m_copies[original] = copy; }
    /// `missing` if nothing stands for it.
    Value* copyOf(const Value* original) const;
    /// Maps it, and gives the copy its name and type.
    void adopt(const Value* original, Value* copy);
    /// The copy is unattached.
    Node* clone(const Node& original);

private:
    void adoptOutputs(const Node& original, const Node& copy);
    void fill(Block& copy, const Block& original);

    Graph& m_target;
    std::unordered_map<const Value*, Value*> m_copies;
};

/// What the node gives, and what its blocks take.
std::vector<Value*> valuesDefinedBy(const Node& node);

} // namespace backstep
