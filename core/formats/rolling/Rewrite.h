#pragma once

#include "core/formats/rolling/MergeLog.h"

#include <unordered_set>

namespace backstep::rolling {

/// Nodes in the order in which they run. They are out of their block, since taking one from the middle of a block
/// costs the length of the block.
using Sequence = std::vector<NodeId>;

/// The state of the pass. A node that is no longer needed is only marked as dead, and stays in its sequence.
/// Destroying them all at the end, last first, takes constant time for each, even where all read one weight.
struct Rewrite {
    Graph& graph;
    const SourceLoops& source;

    MergeLog nodeLog;
    MergeLog valueLog;
    std::unordered_set<NodeId> newLoops;
    /// The arithmetic on counters. It has one form until all is rolled, so that the runs of an inner loop align.
    std::vector<NodeId> counterArithmetic;
    /// The variables that the results of new loops stand for.
    std::unordered_map<ValueId, std::string> variables;
    /// For a `concat`, the operands that a joined list has taken over.
    std::unordered_map<NodeId, std::vector<bool>> droppedOperands;
    std::vector<bool> dead;
    /// The constants that have lost a reader, and go if they have no other.
    std::unordered_set<NodeId> releasedConstants;

    /// The node, if it is alive and still waits in its sequence.
    Node* waiting(NodeId id) const;
    bool isDead(const Node& node) const { return node.id() < countOf(dead) && dead[node.id()]; }
    bool isLive(const Use& use) const;
    void kill(const Node& node);
    void release(const Value& operand);
    /// Makes `successor` what users of the unrolled graph knew as `node`, and kills that.
    void replace(Node& node, Node& successor);
    /// Empty if there is none.
    std::string variableOf(const Value& value) const;
    /// Destroys what is dead, and puts the rest into `block`.
    void finish(const Sequence& sequence, Block& block) const;
};

/// Gives `successor` the name of `value`.
void passName(Value& value, Value& successor);
bool holdsList(const Value& value);

/// Makes nodes at the end of a block or of a sequence.
class Appender {
public:
    Appender(Block& block, Provenance provenance);
    Appender(Graph& graph, Sequence& sequence, Provenance provenance);

    Graph& graph() const { return *m_graph; }
    Appender in(Block& block) const { return {block, m_provenance}; }
    Node* node(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}, int outputCount = 1) const;
    Value* add(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {}) const;
    Value* constant(Tensor tensor) const;
    Value* integer(std::int64_t number) const { return constant(Tensor::scalar(number)); }

private:
    Graph* m_graph;
    Block* m_block = nullptr;
    Sequence* m_sequence = nullptr;
    Provenance m_provenance;
};

} // namespace backstep::rolling
