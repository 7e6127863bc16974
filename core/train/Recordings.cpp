#include "core/train/Recordings.h"

#include "core/ops/Recorded.h"

namespace backstep {
namespace {

/// The run multiplies the seed by the factor instead, so the backward pass meets the same numbers.
void divideOutScale(Node& node, RunOptions& options)
{
    const auto found = node.attributes().find("factor");
    const double* factor = found == node.attributes().end() ? nullptr : std::get_if<double>(&found->second);
    if (!factor || node.inputs().empty() || node.outputs().empty())
        return;
    Graph& graph = *node.graph();
    Node* divisor = graph.create(op::Constant, {}, {{"value", Tensor::full(DType::Float32, {}, *factor)}});
    Node* quotient = graph.create("div", {node.input(0), divisor->output()}, {{"promote", Dims{1}}});
    divisor->insertBefore(&node);
    quotient->insertBefore(&node);
    node.replaceInput(0, quotient->output());
    options.lossScale *= *factor;
    node.removeAttribute("factor");
}

} // namespace

Project withRecordingMadeTrainable(Project project)
{
    requireNoUnguardedReplay(*project.graph, "in training");
    std::vector<NodeId> recorded;
    forEachNode(*project.graph->root(), [&](const Node& node) {
        if (node.op() == op::RecordedDraw || node.op() == op::Decision || node.op() == op::ScaledLoss)
            recorded.push_back(node.id());
    });
    if (recorded.empty())
        return project;
    const std::shared_ptr<Graph> graph = project.graph->clone();
    for (const NodeId id : recorded) {
        Node& node = *graph->node(id);
        if (node.op() == op::Decision)
            node.setAttribute("strict", std::int64_t{1});
        else if (node.op() == op::ScaledLoss)
            divideOutScale(node, project.options);
        else if (node.inputs().size() >= 2)
            node.replaceInput(0, node.input(1));
    }
    project.graph = graph;
    return project;
}

} // namespace backstep
