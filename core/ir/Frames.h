#pragma once

#include "core/ir/Graph.h"

/// A frame is a node with blocks. This is the one description of how values pass through each kind of frame. The
/// graph's edits, lint, the text, liveness, dependence and the other analyses are derived from it.
namespace backstep {

enum class BlockRole : std::uint8_t {
    Plain,     ///< It runs at most once each time that its frame does.
    Predicate, ///< It decides whether a loop makes another trip.
    LoopBody,
    Forward,  ///< It is not differentiated. The backward block beside it may read its values, which are its residuals.
    Backward, ///< It runs in the backward pass, from the gradients of the results to those of the inputs, or `none`.
};

struct FrameKind {
    struct BlockKind {
        /// Its word in graph text.
        std::string_view label;
        BlockRole role = BlockRole::Plain;
    };

    /// The lists of ports of a frame: its own, and those of its first and second block.
    enum class PortList : std::uint8_t { Inputs, Outputs, FirstInputs, FirstOutputs, SecondInputs, SecondOutputs };

    std::string_view op;
    std::vector<BlockKind> blocks;
    /// The lists of a group correspond position by position. What is wired to one of them arrives in those that define
    /// values. A list that is in no group is empty, unless it is the condition.
    std::vector<std::vector<PortList>> groups;
    /// The list that holds the one boolean which decides what runs.
    std::optional<PortList> condition;
};

/// Null for an operator without blocks.
const FrameKind* findFrameKind(std::string_view op);
/// Whether the list defines values, as opposed to being wired to them.
bool definesValues(FrameKind::PortList list);
/// The frame, or the hidden node of one of its blocks, whose inputs or outputs `list` is.
Node* holderOf(Node& frame, FrameKind::PortList list);

/// The root block is plain.
BlockRole roleOf(const Block& block);
bool isPredicate(const Block& block);
/// Whether it is a backward block, or lies inside one.
bool isInBackwardBlock(const Block& block);
/// Whether `value` lies in a forward block, and `reader` in the backward block beside it.
bool isResidualFor(const Value& value, const Node& reader);
/// The operator of the frame that owns `block`; nothing for the root.
std::string_view ownerOp(const Block& block);

/// A loop's or a named block's body, an `if`'s second branch, or a `custom_gradient`'s forward block.
Block& bodyOf(const Node& frame);
/// The frame of which `value` is a result or a block's input. Null for any other value.
Node* frameOf(const Value& value);
/// The boolean that decides which blocks of a node run, and how often. Null if it has none.
Value* conditionOf(Node& node);
/// The values that a frame may hand on as `value`, with a loop's initial value first. Empty if no frame defines it.
/// The gradient that enters a backward block counts as coming from its result, whose type it has.
std::vector<Value*> valuesPassedTo(const Value& value);

} // namespace backstep
