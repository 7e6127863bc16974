// The backward pass at a `custom_gradient`. Its backward block is ordinary forward code, so the machine runs it as it
// runs any block, with the forward block's values put back beside it.

#include "core/runtime/machine/Machine.h"
#include "core/runtime/program/NodeTrace.h"

namespace backstep {

void Machine::enterBackwardBlock(const Program::NodeInfo& node, Tape& tape)
{
    // First, as it may have to recompute, and be interrupted.
    const Activation& activation = tape.recall(m_executions[node.control].tapeEnd - 1);
    std::vector<Datum> gradients;
    for (const Slot output : node.outputs) {
        const auto* result = std::get_if<Tensor>(&value(output));
        if (!result)
            fail("its result {} is a list, and it can give only tensors", program().slot(output).value->name());
        const bool isPresent = std::holds_alternative<Tensor>(m_gradients[output]);
        gradients.push_back(isPresent ? takeGradient(output) : m_engine->filled(result->layout(), 0));
    }
    std::ranges::copy(activation.values, m_values.begin() + program().block(node.blocks.front()).firstSlot);
    m_executions[node.control].branch = 1;
    --level().index;
    m_position.levels.push_back({.block = 1, .isBackwardBlock = true});
    m_frames.emplace_back();
    enter(node.blocks.back(), std::move(gradients));
}

void Machine::leaveBackwardBlock()
{
    const Program::BlockInfo& ending = block();
    const Program::NodeInfo& node = program().ownerOf(ending);
    std::vector<Datum> gradients;
    for (std::size_t position = 0; position < node.inputs.size(); ++position)
        gradients.push_back(writtenGradient(ending.outputs[position], node.inputs[position]));
    clearBlock(ending);
    clearBlock(program().block(node.blocks.front()));
    m_position.levels.pop_back();
    m_frames.pop_back();
    accumulate(node.inputs, std::move(gradients));
}

/// What the backward block gives in `written`, as a gradient of `input`. Like PyTorch, it converts the element type.
Datum Machine::writtenGradient(Slot written, Slot input) const
{
    if (written == noSlot || !program().slot(input).isVaried)
        return {};
    const std::string& name = program().slot(input).value->name();
    if (written == program().missingSlot())
        fail("the gradient of {} is not wired; 'none' says that it has none", name);
    const Tensor& operand = tensorIn(program(), input, value(input));
    if (!isFloat(operand.dtype()))
        return {};
    const Tensor& gradient = tensorIn(program(), written, value(written));
    if (gradient.sizes() != operand.sizes())
        throw Error(whyGradientDoesNotFit(*program().slot(input).value, operand, gradient));
    return m_engine->convert(m_engine->place(gradient), operand.dtype());
}

} // namespace backstep
