#pragma once

#include "core/ir/Frames.h"
#include "core/ops/Operator.h"
#include "core/runtime/RunOptions.h"
#include "core/runtime/machine/Position.h"
#include "core/tensor/TensorList.h"

#include <set>

namespace backstep {

/// A value's place in a machine. A graph has no recursion, so one place for each is enough.
using Slot = int;
/// An optional input that is left out.
inline constexpr Slot noSlot = -1;

/// What can be worked out about a graph before it runs: where values live, when they are last
/// needed, and which lie between the inputs and a gradient.
class Program {
public:
    struct SlotInfo {
        const Value* value = nullptr;
        int block = 0;
        /// The gap in its block from which it exists.
        int definedAt = 0;
        /// The last node of its block that needs it; the number of nodes if the block gives it out.
        int lastUse = 0;
        /// Depends on something that gets a gradient.
        bool isVaried = false;
    };

    enum class NodeKind : std::uint8_t { Literal, Tensor, List, While, If, Call, CustomGradient };

    struct NodeInfo {
        const Node* node = nullptr;
        NodeKind kind = NodeKind::Tensor;
        /// Null for an operator that we do not have.
        const Operator* definition = nullptr;
        std::vector<Slot> inputs;
        std::vector<Slot> outputs;
        std::vector<Slot> captures;
        /// What the backward block of a `custom_gradient` reads from outside itself.
        std::set<Slot> residuals;
        /// What nothing reads after this node.
        std::vector<Slot> dying;
        std::vector<int> blocks;
        /// For a node with blocks: its number among those.
        int control = -1;
        bool isDifferentiated = false;

        /// Whether it can be part of a plan.
        bool isTraced() const { return kind == NodeKind::Literal || kind == NodeKind::Tensor; }
    };

    struct BlockInfo {
        const Block* block = nullptr;
        int parent = -1;
        int ownerIndex = -1;
        /// Its own values and control nodes are numbered without gaps.
        Slot firstSlot = 0;
        Slot endSlot = 0;
        int firstControl = 0;
        int endControl = 0;
        std::vector<Slot> inputs;
        std::vector<Slot> outputs;
        /// Captured values that it gives out, and that nothing reads afterwards.
        std::vector<Slot> dyingCaptures;
        std::vector<NodeInfo> nodes;
        BlockRole role = BlockRole::Plain;
        int depth = 0;
        int loopDepth = 0;
        /// Whether the backward pass goes through it in reverse. It does not in a predicate or a `custom_gradient`.
        bool isReversible = true;
        /// Whether it runs in the backward pass, as a backward block and those inside it do.
        bool isInBackward = false;

        int size() const { return countOf(nodes); }
        /// As `Position::localPass`.
        Pass localPass(Pass pass) const { return isInBackward ? Pass::Forward : pass; }
    };

    /// Literals are written into plans, but for the `variables`, which a what-if will change.
    Program(std::shared_ptr<const Graph> graph, const RunOptions& options, const std::set<ValueId>& variables = {});

    const Graph& graph() const { return *m_graph; }
    /// The root is block 0.
    const BlockInfo& block(int index) const { return m_blocks[index]; }
    int blockCount() const { return countOf(m_blocks); }
    const NodeInfo& ownerOf(const BlockInfo& block) const { return m_blocks[block.parent].nodes[block.ownerIndex]; }
    const NodeInfo& control(int index) const { return *m_controls[index]; }
    int controlCount() const { return countOf(m_controls); }

    const SlotInfo& slot(Slot slot) const { return m_slots[slot]; }
    Slot slotOf(const Value& value) const;
    /// Literals come after the slots that a machine holds.
    int machineSlotCount() const { return m_firstLiteral; }
    bool isLiteral(Slot slot) const { return slot >= m_firstLiteral; }
    /// Stands for every input that is not wired. It is a literal that holds nothing.
    Slot missingSlot() const { return countOf(m_slots) - 1; }

    /// The gap `index` of a block, on the trips of the position `inside`, from which that block's values can be seen.
    /// A backward block has gaps only in the backward pass, whatever `pass` says.
    Position gap(int block, int index, Pass pass, Position inside) const;

    /// `noSlot` if the graph has no output.
    Slot loss() const { return m_loss; }
    /// Inputs of the root block. One whose type is not declared may turn out not to be a float.
    const std::vector<Slot>& withRespectTo() const { return m_withRespectTo; }

private:
    int addBlock(const Block& block, int parent, int ownerIndex, const std::set<ValueId>& variables);
    Slot addSlot(const Value& value, int block, int definedAt);
    void link(BlockInfo& block);
    void findResiduals(NodeInfo& node) const;
    void findLastUses(int index, const std::set<Slot>& dyingOutside);
    void chooseLoss(const std::string& name);
    void chooseSources(const std::optional<std::vector<std::string>>& names);
    bool spreadVariation(BlockInfo& block);

    std::shared_ptr<const Graph> m_graph;
    std::vector<BlockInfo> m_blocks;
    std::vector<const NodeInfo*> m_controls;
    std::vector<SlotInfo> m_slots;
    std::vector<Slot> m_slotOfValue;
    Slot m_firstLiteral = 0;
    Slot m_loss = noSlot;
    std::vector<Slot> m_withRespectTo;
};

} // namespace backstep
