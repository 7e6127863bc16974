#include "core/formats/torch/aten/Kernels.h"

#include "core/ops/MixedPrecision.h"

#include <set>

namespace backstep::aten {
namespace {

/// The nodes that give `value`, in either branch if an `if` does.
void collectResultNodes(const Value* value, std::set<const Node*>& nodes)
{
    if (!value || !value->node())
        return;
    nodes.insert(value->node());
    for (const Block* block : value->node()->blocks())
        collectResultNodes(block->outputs()[value->position()], nodes);
}

void markFusedSince(Graph& graph, NodeId first, const Symbol& result)
{
    std::set<const Node*> results;
    collectResultNodes(result.value, results);
    for (const Symbol& item : result.items)
        collectResultNodes(item.value, results);
    // Sizes and constants are not in half precision to begin with.
    const auto carriesElements = [&](const Value* input) {
        const Node* source = input->node();
        return source &&
               (source->id() < first || isFused(*source) || results.contains(source) || source->op() == op::If);
    };
    for (NodeId id = first; id < graph.nodeIdLimit(); ++id) {
        Node* node = graph.node(id);
        const Operator* definition = node && !results.contains(node) ? findOperator(node->op()) : nullptr;
        if (definition && definition->compute && definition->passesGradient &&
            std::ranges::any_of(node->inputs(), carriesElements))
            node->setAttribute(fusedAttribute, 1);
    }
}

} // namespace

Lowering asOneKernel(Lowering lowering)
{
    return [inner = std::move(lowering)](const Arguments& a) {
        Graph& graph = *a.builder().block()->graph();
        const NodeId first = graph.nodeIdLimit();
        Symbol result = inner(a);
        markFusedSince(graph, first, result);
        return result;
    };
}

} // namespace backstep::aten
