#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

#include <numeric>

namespace backstep::edits {
namespace {

/// The block through which a side's ports are changed: for a loop, the body.
Block& blockForPorts(Draft& draft, BlockId id)
{
    Block& block = draft.block(id);
    return isPredicate(block) ? *block.owner()->blocks()[1] : block;
}

Ports portsOf(const Block& block, Side side)
{
    return side == Side::Inputs ? Ports::aroundOutputs(*block.paramNode()) : Ports::aroundInputs(*block.returnNode());
}

/// The positions of the ports but `position`, in order.
std::vector<int> otherPositions(const Ports& ports, int position)
{
    if (position < 0 || position >= ports.count())
        fail("there is no such port");
    std::vector<int> order(ports.count());
    std::iota(order.begin(), order.end(), 0);
    order.erase(order.begin() + position);
    return order;
}

/// Outputs are anchored by position. new[i] = old[order[i]]
void followExits(Draft& draft, const Ports& ports, const std::vector<int>& order)
{
    draft.reanchor([&](Anchor anchor) -> std::optional<Anchor> {
        if (anchor.kind != Anchor::Kind::Exit || !ports.includesUser(draft.graph().node(anchor.id)))
            return anchor;
        anchor.detail = static_cast<int>(std::ranges::find(order, anchor.detail) - order.begin());
        return anchor.detail < countOf(order) ? std::optional(anchor) : std::nullopt;
    });
}

Created appendPort(Block& block, Side side, const std::string& name)
{
    Value* missing = block.graph()->missing();
    if (ownerOp(block) == op::While) {
        const Value& carried = addCarried(*block.owner(), *missing, name);
        return {.values = {carried.id(), block.owner()->output(carried.position())->id()}};
    }
    if (side == Side::Inputs)
        return {.values = {block.addInput(name)->id()}};
    if (roleOf(block) == BlockRole::Backward)
        return appendPort(bodyOf(*block.owner()), Side::Inputs, name);
    if (block.owner())
        return {.values = {block.owner()->addOutput(name)->id()}};
    block.registerOutput(missing);
    return {};
}

/// The value of the root block that stands for `value`.
Value& handedOut(Draft& draft, Value& value)
{
    Block& block = *value.node()->block();
    if (!block.owner())
        return value;
    Node& frame = *block.owner();
    if (isPredicate(block))
        fail("'{}' is in the condition of '{}', which hands out nothing", value.name(), frame.name());
    if (roleOf(block) == BlockRole::Backward)
        fail("'{}' is in the backward block of '{}', which runs after the model's outputs are known", value.name(),
             frame.name());
    const auto position = static_cast<int>(std::ranges::find(block.outputs(), &value) - block.outputs().begin());
    if (position < countOf(block.outputs()))
        return handedOut(draft, *frame.output(position));

    if (frame.op() == op::While)
        addCarried(frame, *insertPlaceholder(frame, inferredTypes(draft.project)[value.id()]),
                   value.name() + ".before");
    else
        frame.addOutput();
    block.replaceOutput(position, &value);
    frame.output(position)->setName(value.name() + (frame.op() == op::While ? ".last" : ".out"));
    return handedOut(draft, *frame.output(position));
}

} // namespace

Edit addPort(BlockId block, Side side, std::string name)
{
    return {"Add a port", [block, side, name = std::move(name)](Draft& draft) {
                return appendPort(blockForPorts(draft, block), side, name);
            }};
}

Edit removePort(BlockId block, Side side, int position)
{
    return {"Remove a port", [=](Draft& draft) {
                Block& changed = blockForPorts(draft, block);
                const Ports ports = portsOf(changed, side);
                followExits(draft, ports, otherPositions(ports, position));
                for (const Node* definer : ports.definers)
                    definer->output(position)->replaceAllUsesWith(draft.graph().missing());
                if (side == Side::Inputs)
                    changed.eraseInput(position);
                else
                    changed.eraseOutput(position);
                return Created();
            }};
}

Edit movePort(BlockId block, Side side, int from, int to)
{
    return {"Reorder ports", [=](Draft& draft) {
                Block& changed = blockForPorts(draft, block);
                const Ports ports = portsOf(changed, side);
                std::vector<int> order = otherPositions(ports, from);
                order.insert(order.begin() + std::clamp(to, 0, countOf(order)), from);
                followExits(draft, ports, order);
                if (side == Side::Inputs)
                    changed.permuteInputs(order);
                else
                    changed.permuteOutputs(order);
                return Created();
            }};
}

Edit markOutput(ValueId value)
{
    return {"Mark as an output", [=](Draft& draft) {
                Value& output = handedOut(draft, draft.value(value));
                Block& root = *draft.graph().root();
                if (std::ranges::count(root.outputs(), &output) > 0)
                    fail("'{}' is an output already", output.name());
                root.registerOutput(&output);
                return Created{.values = {output.id()}};
            }};
}

Edit markLoss(ValueId value)
{
    return {"Mark as the loss", [=](Draft& draft) {
                // A value of the root block needs no new graph.
                const Value* loss = &requireValue(*draft.project.graph, value);
                if (loss->node()->block()->owner())
                    loss = &handedOut(draft, draft.value(value));
                draft.project.options.loss = loss->name();
                return Created{.values = {loss->id()}};
            }};
}

} // namespace backstep::edits
