#include "ui/canvas/diagram/Connectors.h"

#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "ui/canvas/diagram/Measure.h"
#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

bool takesWire(const Connector& connector)
{
    return connector.kind == Connector::Kind::Wired || connector.kind == Connector::Kind::Unwired;
}

/// Counts the node's operands, and one more if its operator can take another.
int possibleOperands(const Node& node)
{
    const int present = static_cast<int>(node.inputs().size());
    const Operator* definition = findOperator(node.op());
    if (!definition || definition->inputs.empty())
        return present;
    const bool takesMore =
        definition->inputs.back().arity == Port::Arity::Variadic || present < std::ssize(definition->inputs);
    return present + (takesMore ? 1 : 0);
}

Connector inputConnector(Node* user, int position, bool hasWire)
{
    const Connector::Kind idle =
        user->input(position)->isMissing() ? Connector::Kind::Unwired : Connector::Kind::Folded;
    return {.kind = hasWire ? Connector::Kind::Wired : idle, .use = {user, position}, .slot = 0};
}

bool hasOuterPorts(const Block& block)
{
    return !isPredicate(block) && roleOf(block) != BlockRole::Backward;
}

void addPortConnectors(Box& port, const Block* block, bool hasWire)
{
    Node* owner = block ? block->owner() : nullptr;
    const bool reachesOutside = owner && hasOuterPorts(*block);
    if (port.pin == Pin::Left) {
        port.connectors.push_back({.value = port.results[0], .slot = 0});
        if (reachesOutside)
            port.connectors.push_back(inputConnector(owner, port.rank, hasWire));
    } else if (block) {
        port.connectors.push_back(inputConnector(block->returnNode(), port.rank, hasWire));
        if (reachesOutside)
            port.connectors.push_back({.value = owner->output(port.rank), .slot = 0});
    }
}

void addAdders(Box& frame, const Block& block)
{
    if (!hasOuterPorts(block))
        return;
    const int inputs = static_cast<int>(block.inputs().size());
    const int outputs = static_cast<int>(block.outputs().size());
    if (ownerOp(block) != op::If)
        frame.connectors.push_back(
            {.kind = Connector::Kind::AddsInput, .use = {block.owner(), inputs}, .block = &block});
    frame.connectors.push_back(
        {.kind = Connector::Kind::AddsOutput, .use = {block.returnNode(), outputs}, .block = &block});
}

QPointF adderPlace(const Box& frame, const Connector& adder)
{
    const QRectF& rect = std::ranges::find(frame.sections, adder.block, &Section::contents)->rect;
    const bool isRoot = frame.kind == Box::Kind::Root;
    const double inset = isRoot ? metrics::AdderWidth / 2.0 : frame.inset;
    return {adder.kind == Connector::Kind::AddsInput ? rect.left() + inset : rect.right() - inset,
            rect.bottom() - (isRoot ? metrics::PortHeight / 2 : metrics::AdderRowHeight + 2)};
}

/// Operands with no slot go above or below the others, or along the lower edge when there is no more room.
void placeOperandsWithoutSlot(Box& box)
{
    constexpr double cornerRoom = 6;
    const auto first = std::ranges::find_if(box.connectors, [](const Connector& each) { return each.slot == 0; });
    double spilled = 0;
    for (auto operand = box.connectors.begin(); operand != box.connectors.end(); ++operand) {
        if (operand->slot >= 0)
            continue;
        const int steps = static_cast<int>(operand - first);
        const double y = portHeight(box, 0, true) + steps * metrics::PortSpacing;
        const bool fits = y >= cornerRoom && y <= box.rect.height() - cornerRoom;
        operand->at = fits ? box.rect.topLeft() + QPointF(0, y)
                           : box.rect.bottomLeft() + QPointF(++spilled * metrics::PortSpacing, 0);
    }
}

} // namespace

std::vector<Connector> operandsOf(Node* node, const Folding& folding)
{
    std::vector<Connector> operands;
    for (int position = 0; position < possibleOperands(*node); ++position) {
        const Value* input = optionalInput(*node, position);
        operands.push_back(input ? inputConnector(node, position, !folding.sources(*input).empty())
                                 : Connector{.kind = Connector::Kind::Spare, .use = {node, position}});
        operands.back().slot = -1;
    }
    auto first = std::ranges::find_if(operands, takesWire);
    auto last = std::find_if(operands.rbegin(), operands.rend(), takesWire).base();
    if (first == operands.end() && !operands.empty()) {
        first = operands.begin();
        last = first + 1;
    }
    for (auto operand = first; operand < last; ++operand)
        operand->slot = static_cast<int>(operand - first);
    return operands;
}

void addConnectors(Diagram& diagram)
{
    std::vector<bool> hasWire(diagram.boxes.size());
    for (const Wire& wire : diagram.wires)
        hasWire[wire.to.box] = true;
    for (int index = 0; index < std::ssize(diagram.boxes); ++index) {
        Box& box = diagram.boxes[index];
        for (int slot = 0; !box.isPort() && slot < std::ssize(box.results); ++slot)
            box.connectors.push_back({.value = box.results[slot], .slot = slot});
        if (box.kind == Box::Kind::Frame && box.node && box.node->op() == op::If)
            box.connectors.push_back(inputConnector(box.node->blocks()[0]->owner(), 0, hasWire[index]));
        for (const Section& section : box.sections) {
            if (section.contents)
                addAdders(box, *section.contents);
            for (const int inner : section.boxes) {
                if (diagram.boxes[inner].isNamedPort())
                    addPortConnectors(diagram.boxes[inner], section.contents, hasWire[inner]);
            }
        }
    }
}

void placeConnectors(Diagram& diagram)
{
    for (int index = 0; index < std::ssize(diagram.boxes); ++index) {
        Box& box = diagram.boxes[index];
        for (Connector& connector : box.connectors) {
            const double x = connector.isInput() ? box.rect.left() + box.inset : box.rect.right();
            connector.box = index;
            connector.at = connector.isAdder()
                               ? adderPlace(box, connector)
                               : QPointF(x, box.rect.top() + portHeight(box, connector.slot, connector.isInput()));
        }
        if (box.kind == Box::Kind::Operator)
            placeOperandsWithoutSlot(box);
    }
    for (const Wire& wire : diagram.wires) {
        for (Connector& connector : diagram.boxes[wire.to.box].connectors) {
            if (wire.isVertical() && connector.isInput() && connector.use == wire.use)
                connector.at = wire.route.back();
        }
    }
}

} // namespace backstep::canvas
