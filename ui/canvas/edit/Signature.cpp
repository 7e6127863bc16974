#include "ui/canvas/edit/Signature.h"

#include "core/ir/Ports.h"
#include "ui/canvas/edit/Gesture.h"

#include <algorithm>

namespace backstep::canvas {

std::optional<SignaturePort> SignaturePort::of(const Diagram& diagram, int box)
{
    const Box& pill = diagram.boxes[box];
    const Block* block = pill.isNamedPort() ? diagram.sectionOf(box).contents : nullptr;
    if (!block || pill.rank < 0 || (isPredicate(*block) && pill.pin == Pin::Right))
        return std::nullopt;
    return SignaturePort{block, pill.pin == Pin::Left ? edits::Side::Inputs : edits::Side::Outputs, pill.rank};
}

int SignaturePort::count() const
{
    return static_cast<int>((side == edits::Side::Inputs ? block->inputs() : block->outputs()).size());
}

const Value* SignaturePort::namedValue() const
{
    if (ownerOp(*block) == op::While)
        return block->owner()->blocks()[1]->inputs()[position];
    if (side == edits::Side::Inputs)
        return block->inputs()[position];
    if (roleOf(*block) == BlockRole::Backward)
        return bodyOf(*block->owner()).inputs()[position];
    const Value* result = block->owner() ? block->owner()->output(position) : block->outputs()[position];
    return result->node() ? result : nullptr;
}

Edit SignaturePort::reordering(int to, Stage& stage) const
{
    stage.request.ordered.insert(block->owner() ? Key::ofNode(block->owner()->id()) : Key{});
    // An exit's key is its position, so after reordering it would select another port.
    std::erase_if(stage.annotations.selection.keys, [](const Key& key) { return key.kind == Key::Kind::Exit; });
    return edits::movePort(idOf(*block), side, position, to);
}

DType usualFloatType(const Graph& graph)
{
    for (const Value* input : graph.root()->inputs()) {
        if (input->type().dtype && isFloat(*input->type().dtype))
            return *input->type().dtype;
    }
    return DType::Float32;
}

Edit additionOf(const Block& block, edits::Side side, const Subject& subject)
{
    if (!block.owner() && side == edits::Side::Inputs)
        return edits::addInput("x", Type::tensor(usualFloatType(*subject.graph), {}));
    return edits::addPort(idOf(block), side);
}

std::optional<Edit> removalOf(const DiagramScene& scene, const std::vector<NodeId>& nodes, bool heal)
{
    const Marks& marks = scene.marks();
    if (marks.selectedWire.user)
        return edits::disconnect(portOf(marks.selectedWire));
    // Ports are removed from the last to the first, so that the other positions stay valid. The two pills of a carried
    // value count as one port.
    std::map<std::tuple<int, BlockId, edits::Side>, SignaturePort, std::greater<>> ports;
    for (const int box : marks.selection) {
        const std::optional<SignaturePort> port = SignaturePort::of(scene.diagram(), box);
        if (!port)
            continue;
        const Node* frame = port->block->owner();
        const edits::Side side = ownerOp(*port->block) == op::While ? edits::Side::Inputs : port->side;
        ports.try_emplace({port->position, frame ? frame->id() : rootBlock, side}, *port);
    }
    std::vector<Edit> steps;
    for (const auto& [order, port] : ports)
        steps.push_back(port.removal());
    if (!nodes.empty())
        steps.push_back(heal ? edits::removeAndHeal(nodes) : edits::remove(nodes));
    if (steps.size() > 1)
        return edits::sequence("Delete", std::move(steps));
    return steps.empty() ? std::nullopt : std::optional(steps[0]);
}

} // namespace backstep::canvas
