#include "core/ir/Ports.h"

#include "core/base/Error.h"

namespace backstep {
namespace {

/// The group that has `node` on that side.
Ports groupWith(Node& node, std::vector<Node*> Ports::* side)
{
    Node* frame = isHidden(node) ? node.block()->owner() : &node;
    if (!frame || frame->blocks().empty()) {
        Ports own;
        (own.*side).push_back(&node);
        return own;
    }
    for (Ports& ports : Ports::of(*frame)) {
        if (std::ranges::count(ports.*side, &node) > 0)
            return std::move(ports);
    }
    if (frame->op() == op::While)
        fail("the predicate of '{}' has exactly one output", frame->name());
    fail("'{}' takes exactly one condition, and its branches take no inputs", frame->name());
}

} // namespace

std::vector<Ports> Ports::of(Node& node)
{
    std::vector<Ports> all;
    if (const FrameKind* kind = findFrameKind(node.op())) {
        for (const std::vector<FrameKind::PortList>& group : kind->groups) {
            Ports& ports = all.emplace_back();
            for (const FrameKind::PortList list : group)
                (definesValues(list) ? ports.definers : ports.users).push_back(holderOf(node, list));
        }
    }
    return all;
}

Ports Ports::aroundInputs(Node& node)
{
    if (isHidden(node) && &node == node.block()->paramNode())
        fail("the inputs of a block cannot be wired");
    return groupWith(node, &Ports::users);
}

Ports Ports::aroundOutputs(Node& node)
{
    if (isHidden(node) && &node == node.block()->returnNode())
        fail("the outputs of a block define no values");
    return groupWith(node, &Ports::definers);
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
