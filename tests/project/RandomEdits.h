#pragma once

#include "tests/project/Projects.h"

#include <random>

namespace backstep::test {

/// Makes edits of every kind for the parts of a graph, with no care for whether they will be refused.
class RandomEdits {
public:
    RandomEdits(const Graph& graph, std::mt19937& random);

    Edit any();
    /// A few nodes of one block, or none if the graph has none.
    edits::Nodes selection();
    ValueId value();
    InputPort port();

private:
    int below(int limit) { return limit > 0 ? static_cast<int>(m_random() % limit) : 0; }
    template <typename T>
    T among(const std::vector<T>& items)
    {
        return items.empty() ? T() : items[below(countOf(items))];
    }

    const Graph& m_graph;
    std::mt19937& m_random;
    std::vector<NodeId> m_nodes;
    std::vector<NodeId> m_frames;
    std::vector<BlockId> m_blocks;
    std::vector<ValueId> m_values;
    /// With one past the last of each node.
    std::vector<InputPort> m_ports;
};

} // namespace backstep::test
