#include "core/ir/Ports.h"

#include "core/base/Error.h"

namespace backstep {
namespace {

Ports carriedPorts(Node& loop)
{
    const Block& predicate = *loop.blocks()[0];
    const Block& body = *loop.blocks()[1];
    return {{body.paramNode(), predicate.paramNode(), &loop}, {&loop, body.returnNode()}};
}

/// The owner's, for a hidden node that has one.
Node& outermostOf(Node& node)
{
    return isHidden(node) && node.block()->owner() ? *node.block()->owner() : node;
}

Ports entryPorts(Node& owner)
{
    if (owner.op() == op::If)
        fail("'{}' takes exactly one condition, and its branches take no inputs", owner.name());
    return owner.op() == op::While ? carriedPorts(owner) : Ports{{owner.blocks()[0]->paramNode()}, {&owner}};
}

Ports exitPorts(Node& owner)
{
    if (owner.op() == op::While)
        return carriedPorts(owner);
    Ports ports{{&owner}, {}};
    for (const Block* block : owner.blocks())
        ports.users.push_back(block->returnNode());
    return ports;
}

} // namespace

Ports Ports::aroundInputs(Node& node)
{
    Node& owner = outermostOf(node);
    if (!isHidden(node))
        return node.blocks().empty() ? Ports{{}, {&node}} : entryPorts(node);
    if (&node == node.block()->paramNode())
        fail("the inputs of a block cannot be wired");
    if (isPredicate(*node.block()))
        fail("the predicate of '{}' has exactly one output", owner.name());
    return &owner == &node ? Ports{{}, {&node}} : exitPorts(owner);
}

Ports Ports::aroundOutputs(Node& node)
{
    Node& owner = outermostOf(node);
    if (!isHidden(node))
        return node.blocks().empty() ? Ports{{&node}, {}} : exitPorts(node);
    if (&node == node.block()->returnNode())
        fail("the outputs of a block define no values");
    return &owner == &node ? Ports{{&node}, {}} : entryPorts(owner);
}

int Ports::count() const
{
    return definers.empty() ? countOf(users[0]->inputs()) : countOf(definers[0]->outputs());
}

void Ports::requireUnused(int position, const std::function<bool(const Use&)>& isGoing) const
{
    for (const Node* definer : definers) {
        const Value& value = *definer->output(position);
        for (const Use& use : value.uses()) {
            if (isGoing(use))
                continue;
            if (isHidden(*use.user))
                fail("'{}' cannot be removed: it is an output of its block", value.name());
            fail("'{}' cannot be removed: '{}' uses it", value.name(), use.user->name());
        }
    }
}

std::string_view ownerOp(const Block& block)
{
    return block.owner() ? std::string_view(block.owner()->op()) : std::string_view();
}

bool isPredicate(const Block& block)
{
    return ownerOp(block) == op::While && block.owner()->blocks()[0] == &block;
}

bool isHidden(const Node& node)
{
    return node.block() && (node.block()->paramNode() == &node || node.block()->returnNode() == &node);
}

const Node* ancestorIn(const Block& block, const Node& node)
{
    const Node* current = &node;
    while (current && current->block() != &block)
        current = current->block() ? current->block()->owner() : nullptr;
    return current;
}

} // namespace backstep
