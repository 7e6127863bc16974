#include "core/formats/onnx/WholeSlices.h"

#include <limits>

namespace backstep::onnx {
namespace {

bool isAlways(const Value& value, std::int64_t number)
{
    if (const Tensor* literal = value.literal())
        return std::ranges::all_of(literal->toInts(), [&](std::int64_t element) { return element == number; });
    const Node* node = value.node();
    return node && node->op() == "unsqueeze" && !node->inputs().empty() && isAlways(*node->input(0), number);
}

bool takesEverything(const Node& node)
{
    constexpr int stepsInput = 4;
    if (node.op() != "slice" || node.inputs().size() < 3 || node.outputs().size() != 1)
        return false;
    const bool hasSteps = countOf(node.inputs()) > stepsInput && !node.input(stepsInput)->isNone();
    return isAlways(*node.input(1), 0) && isAlways(*node.input(2), std::numeric_limits<std::int64_t>::max()) &&
           (!hasSteps || isAlways(*node.input(stepsInput), 1));
}

bool repeats(const Node& node)
{
    const Node* owner = node.block()->owner();
    return owner && (owner->op() == op::While || repeats(*owner));
}

/// Destroys a node, and the literals and unsqueezes that only it reads.
void destroyWithOperands(Node& node)
{
    std::vector<NodeId> sources;
    for (const Value* input : node.inputs()) {
        if (input->literal() || (input->node() && input->node()->op() == "unsqueeze"))
            sources.push_back(input->node()->id());
    }
    const Graph& graph = *node.graph();
    node.destroy();
    for (const NodeId id : sources) {
        if (Node* source = graph.node(id); source && source->outputs().size() == 1 && source->output()->uses().empty())
            destroyWithOperands(*source);
    }
}

} // namespace

void removeWholeSlices(Graph& graph)
{
    std::vector<Node*> slices;
    forEachNode(*graph.root(), [&](Node& node) {
        if (takesEverything(node) && repeats(node))
            slices.push_back(&node);
    });
    for (Node* slice : slices) {
        slice->output()->replaceAllUsesWith(slice->input(0));
        destroyWithOperands(*slice);
    }
}

} // namespace backstep::onnx
