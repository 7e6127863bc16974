#pragma once

#include "core/project/editing/Edit.h"

/// Every edit. Making one checks nothing and never fails; `applyEdit` does both.
namespace backstep::edits {

using Nodes = std::vector<NodeId>;

// Several as one step.

Edit sequence(std::string label, std::vector<Edit> steps);
/// `next` is given what `first` created. The label and the result are those of `first`.
Edit followedBy(Edit first, std::function<Edit(const Created&)> next);
/// Also puts the first node that `edit` creates, or else its first value, at `position`. Other new nodes
/// with hand positions keep their distance from it.
Edit placedAt(Edit edit, HandPosition position);

// Nodes.

/// With required attributes at their example values, required inputs `missing` and optional ones `none`.
/// "while", "if", "call", "custom_gradient" and "constant" are as below. Creates the node and its outputs.
Edit addNode(BlockId block, std::string op);
Edit addConstant(BlockId block, Tensor value);
/// An input of the model. Creates the value. A name that is empty or taken is changed to fit.
Edit addInput(std::string name, Type type);
Edit addParameter(std::string name, Tensor value);
/// What read the nodes becomes unwired. Constants that only they read go too.
Edit remove(Nodes nodes);
/// What read a node reads its first wired operand instead, or a loop's initial value.
Edit removeAndHeal(Nodes nodes);
/// Wired as the originals are, but to each other where those were.
Edit duplicate(Nodes nodes);
/// Takes what `copyAsText` gives, any graph text, or bare lines of it. An input of the text is wired to the value of
/// that name if one is in scope, and becomes an input of the model if the name is new.
Edit paste(BlockId block, std::string text);
/// Into or out of a frame, with their constants. Refused if a wire would then leave a frame.
Edit moveToBlock(Nodes nodes, BlockId block);
/// No position gives the thing back to the automatic layout.
Edit move(std::map<Anchor, std::optional<HandPosition>> positions);

// Wires. core/project/editing/Wiring.h says beforehand which are legal.

/// A value from outside a frame is captured. A position just past the last adds a port, where there may be more:
/// an operand of `concat`, an output of a block, a carried value.
Edit connect(ValueId value, InputPort port);
/// Leaves the port `missing`, or `none` if it is optional.
Edit disconnect(InputPort port);
/// The wire that ends at `wire` goes into the node's first unwired input, and the node's first result takes its place.
/// The node moves to that block if it is in another.
Edit dropOnWire(NodeId node, InputPort wire);
/// Gives the port a constant of its own.
Edit setOperand(InputPort port, Tensor value);

// Properties. core/ir/Text.h reads attributes, tensors and types as users type them.

/// Refused if the operator has no such attribute, or one of another type. Nothing restores the default.
Edit setAttribute(NodeId node, std::string name, std::optional<Attribute> value);
/// For the result of a constant, a parameter, or an input's default.
Edit setTensor(ValueId value, Tensor tensor);
/// A name that is empty or taken is refused.
Edit renameNode(NodeId node, std::string name);
/// Inputs, the loss and the conditions of breakpoints follow.
Edit renameValue(ValueId value, std::string name);
/// Of an input of the model. A tensor for it that no longer fits is dropped, but a parameter's is a refusal.
Edit setInputType(ValueId input, Type type);
Edit setFrozen(ValueId parameter, bool isFrozen);

// Frames. Each creates the frame, and then its outputs.

/// With `trips`, its one carried value is a counter that runs up to that. Without, it is for the user to wire,
/// as is the condition.
Edit addWhile(BlockId block, std::optional<std::int64_t> trips = {});
/// With one result.
Edit addIf(BlockId block);
/// With one input, which it returns.
Edit addCall(BlockId block, std::string name = {});
/// With one input, which it returns, and whose gradient it passes on.
Edit addCustomGradient(BlockId block);

// Wrapping takes nodes of one block, with whatever lies on a path between them. Results keep their names.

/// A counted loop of one trip, which so computes the same. Each result is carried, and starts as the operand of
/// its type that it derives from, so that more trips repeat the step.
Edit wrapInWhile(Nodes nodes);
/// The condition is `true`. The other branch gives that operand, or is left unwired.
Edit wrapInIf(Nodes nodes);
Edit wrapInCall(Nodes nodes, std::string name = {});
/// Every float that the nodes read becomes an input, whose gradient is left unwired.
Edit wrapInCustomGradient(Nodes nodes);
/// Replaces the frame by this block of it: a named block's body, a forward block, one branch, or one trip of a loop.
Edit inlineBlock(BlockId block);
/// Of a frame, which gets casts around it, or of the whole model with its parameters and inputs.
Edit setFloatType(std::optional<NodeId> frame, DType dtype);
/// Takes `editableText` of the same frame, or of the model, as the user has changed it. Nodes whose names survive keep
/// their ids. A mistake in the text is a TextError (core/ir/Text.h), which has the line.
Edit replaceText(std::optional<NodeId> frame, std::string text);

// Ports. For a loop, either side of either block means its carried values; for an `if`, the outputs of either branch
// mean its results. The owner and its other block are kept in step. The root's are the model's inputs and outputs.

enum class Side : std::uint8_t { Inputs, Outputs };

/// At the end. A carried value starts unwired and is handed on unchanged. Creates the value that the block sees, if
/// any, and then the frame's new result, if any.
Edit addPort(BlockId block, Side side, std::string name = {});
/// What read the port becomes unwired.
Edit removePort(BlockId block, Side side, int position);
Edit movePort(BlockId block, Side side, int from, int to);
/// Makes it an output of the model. From inside a frame it is handed out as a new result: that of a loop's last
/// trip, or of a branch, with the other branch left unwired. Creates the value that the model returns.
Edit markOutput(ValueId value);
/// Handed out of frames in the same way.
Edit markLoss(ValueId value);

// The run.

Edit setInputs(NamedTensors inputs);
Edit setRunOptions(RunOptions options);

} // namespace backstep::edits
