#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"
#include "core/project/editing/Wiring.h"

namespace backstep::edits {
namespace {

/// The node that has the port.
Node& requirePort(Draft& draft, InputPort port)
{
    Node& node = requireNode(draft.graph(), port.node);
    if (port.position < 0 || port.position >= countOf(node.inputs()))
        fail("there is no such port");
    return node;
}

void wire(Draft& draft, ValueId value, InputPort port)
{
    Graph& graph = draft.graph();
    if (const std::string reason = whyIllegal(graph, value, port); !reason.empty())
        fail("{}", reason);
    Node& node = *graph.node(port.node);
    if (port.position == countOf(node.inputs())) {
        Node* frame = isHidden(node) ? node.block()->owner() : &node;
        if (frame && frame->op() == op::While)
            addCarried(*frame, *graph.missing(), {});
        else
            node.addInput(graph.missing());
    }
    node.connect(port.position, graph.value(value));
}

Created dropNodeOnWire(Draft& draft, NodeId nodeId, InputPort end)
{
    Node& node = draft.node(nodeId);
    const Node& reader = requirePort(draft, end);
    const Value& value = *reader.input(end.position);
    if (!value.node())
        fail("there is no wire there");
    if (&reader == &node || value.node() == &node)
        fail("'{}' is on that wire already", node.name());
    const auto first = node.inputs().begin() + firstDataPosition(node);
    const auto unwired = std::find(first, node.inputs().end(), draft.graph().missing());
    if (unwired == node.inputs().end() || node.outputs().empty())
        fail("'{}' needs a free input and a result to go on a wire", node.name());
    const auto position = static_cast<int>(unwired - node.inputs().begin());
    if (!isInScope(value, node) || !isInScope(*node.output(), reader))
        moveToBlock({nodeId}, idOf(*reader.block())).change(draft);
    // So that it does not split the group of its module.
    if (node.provenance() == Provenance())
        node.setProvenance({.modulePath = reader.provenance().modulePath});
    wire(draft, value.id(), {nodeId, position});
    wire(draft, node.output(node.op() == op::While ? position : 0)->id(), end);
    return {};
}

} // namespace

Edit connect(ValueId value, InputPort port)
{
    return {"Connect", [=](Draft& draft) {
                wire(draft, value, port);
                return Created();
            }};
}

Edit disconnect(InputPort port)
{
    return {"Disconnect", [=](Draft& draft) {
                Node& node = requirePort(draft, port);
                const Operator* definition = findOperator(node.op());
                const bool isOptional = definition && port.position < countOf(definition->inputs) &&
                                        definition->inputs[port.position].arity == Port::Arity::Optional;
                const bool isGradient = isHidden(node) && roleOf(*node.block()) == BlockRole::Backward;
                node.replaceInput(port.position,
                                  isOptional || isGradient ? draft.graph().none() : draft.graph().missing());
                return Created();
            }};
}

Edit dropOnWire(NodeId node, InputPort wire)
{
    return {"Insert on a wire", [=](Draft& draft) { return dropNodeOnWire(draft, node, wire); }};
}

Edit setOperand(InputPort port, Tensor value)
{
    return {"Set a constant", [port, value = std::move(value)](Draft& draft) {
                Node& node = requireNode(draft.graph(), port.node);
                const bool exists = port.position >= 0 && port.position < countOf(node.inputs());
                const Value* operand = exists ? node.input(port.position) : nullptr;
                if (operand && operand->literal() && operand->uses().size() == 1)
                    operand->node()->setAttribute("value", value);
                else
                    wire(draft, insertConstant(node, value)->id(), port);
                return Created();
            }};
}

} // namespace backstep::edits
