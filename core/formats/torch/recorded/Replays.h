#pragma once

#include "core/formats/torch/recorded/Context.h"

/// The nodes that stand for what Backstep cannot compute, and takes from the recording (core/ops/Recorded.h).
namespace backstep::recorded {

/// The results of a call that has `Call::results`, in their order. `operands` are what `Call::tensorOperands` hold.
std::vector<Value*> replayCall(const Context& context, const Call& call, const std::vector<Value*>& operands);
/// What was written to memory outside PyTorch's dispatcher.
Value* replayFill(const Context& context, const Fill& fill);
/// The recorded draw in place of `fresh`. `parameters` has each operand of the distribution, and then what it held.
Value* replayDraw(const Context& context, const aten::Builder& builder, const Contents& drawn, Value* fresh,
                  const std::vector<Value*>& parameters);
/// Marks that Python went on from what `value` held. `what` is "the value" or "the shape".
Node* markDecision(const Context& context, const aten::Builder& builder, Value* value, Value* recorded,
                   std::string_view what = "the value");

} // namespace backstep::recorded
