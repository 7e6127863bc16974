#include "core/ir/Frames.h"

#include "core/ir/Ports.h"

namespace backstep {

const FrameKind* findFrameKind(std::string_view op)
{
    using enum FrameKind::PortList;
    static const std::vector<FrameKind> kinds{
        {op::While,
         {{"cond", BlockRole::Predicate}, {"body", BlockRole::LoopBody}},
         {{Inputs, SecondInputs, FirstInputs, SecondOutputs, Outputs}},
         FirstOutputs},
        {op::If, {{"then"}, {"else"}}, {{FirstOutputs, SecondOutputs, Outputs}}, Inputs},
        {op::Call, {{"body"}}, {{FirstOutputs, Outputs}, {Inputs, FirstInputs}}},
        {op::CustomGradient,
         {{"forward", BlockRole::Forward}, {"backward", BlockRole::Backward}},
         {{FirstOutputs, Outputs, SecondInputs}, {Inputs, FirstInputs, SecondOutputs}}},
    };
    const auto found = std::ranges::find(kinds, op, &FrameKind::op);
    return found == kinds.end() ? nullptr : &*found;
}

bool definesValues(FrameKind::PortList list)
{
    using enum FrameKind::PortList;
    return list == Outputs || list == FirstInputs || list == SecondInputs;
}

Node* holderOf(Node& frame, FrameKind::PortList list)
{
    using enum FrameKind::PortList;
    if (list == Inputs || list == Outputs)
        return &frame;
    const Block& block = *frame.blocks()[list == FirstInputs || list == FirstOutputs ? 0 : 1];
    return definesValues(list) ? block.paramNode() : block.returnNode();
}

BlockRole roleOf(const Block& block)
{
    const Node* frame = block.owner();
    return frame ? findFrameKind(frame->op())->blocks[&block == frame->blocks().front() ? 0 : 1].role
                 : BlockRole::Plain;
}

bool isPredicate(const Block& block)
{
    return roleOf(block) == BlockRole::Predicate;
}

bool isInBackwardBlock(const Block& block)
{
    const Block* outer = block.owner() ? block.owner()->block() : nullptr;
    return roleOf(block) == BlockRole::Backward || (outer && isInBackwardBlock(*outer));
}

bool isResidualFor(const Value& value, const Node& reader)
{
    const Block* home = value.node() ? value.node()->block() : nullptr;
    return home && roleOf(*home) == BlockRole::Forward && ancestorIn(*home->owner()->blocks().back(), reader);
}

std::string_view ownerOp(const Block& block)
{
    return block.owner() ? std::string_view(block.owner()->op()) : std::string_view();
}

Block& bodyOf(const Node& frame)
{
    Block& last = *frame.blocks().back();
    return roleOf(last) == BlockRole::Backward ? *frame.blocks().front() : last;
}

Node* frameOf(const Value& value)
{
    Node* node = value.isBlockInput() ? value.node()->block()->owner() : value.node();
    return node && !node->blocks().empty() ? node : nullptr;
}

Value* conditionOf(Node& node)
{
    const FrameKind* kind = findFrameKind(node.op());
    return kind && kind->condition ? holderOf(node, *kind->condition)->input(0) : nullptr;
}

std::vector<Value*> valuesPassedTo(const Value& value)
{
    std::vector<Value*> passed;
    if (frameOf(value)) {
        for (const Node* user : Ports::aroundOutputs(*value.node()).users) {
            if (!isHidden(*user) || roleOf(*user->block()) != BlockRole::Backward)
                passed.push_back(user->input(value.position()));
        }
    }
    return passed;
}

} // namespace backstep
