#pragma once

#include "core/ir/Graph.h"

#include <unordered_set>

namespace backstep {

/// The selected nodes that are in no selected frame, each after what it reads. Fails if there are none.
std::vector<Node*> outermostNodes(const Graph& graph, const std::vector<NodeId>& selection);

/// The nodes that depend on `node` in its block, and those that it depends on there. Both include it.
std::unordered_set<const Node*> downstreamOf(const Node& node);
std::unordered_set<const Node*> upstreamOf(const Node& node);

/// Selected nodes of one block, with the constants that only they read.
class Region {
public:
    enum class Gaps : std::uint8_t {
        Left,
        /// With what lies on a path between them, so that they can be one node.
        Filled,
    };

    /// Fails if they are in different blocks.
    Region(const Graph& graph, const std::vector<NodeId>& selection, Gaps gaps);

    Block& block() const { return *m_block; }
    /// In the block's order.
    const std::vector<Node*>& nodes() const { return m_nodes; }
    /// Also what is inside its frames.
    bool contains(const Node& node) const;

    /// From outside, in order of first use.
    std::vector<Value*> reads() const;
    /// What is read outside, or not at all, and `loss` if it is here.
    std::vector<Value*> results(const Value* loss = nullptr) const;
    /// Takes the nodes to the end of `target`.
    void moveTo(Block& target);

private:
    bool isReadOnlyHere(const Value& value) const;

    Block* m_block;
    std::unordered_set<const Node*> m_members;
    std::vector<Node*> m_nodes;
};

} // namespace backstep
