#include "core/formats/onnx/export/ForwardBlocks.h"

#include "core/ir/Cloner.h"
#include "core/ir/NameTable.h"

#include <ranges>

namespace backstep::onnx {
namespace {

void replaceByCall(Node& custom)
{
    Node* call = custom.graph()->create(op::Call, custom.inputs(), {}, countOf(custom.outputs()));
    call->insertBefore(&custom);
    call->setProvenance(custom.provenance());
    const Block& forward = *custom.blocks().front();
    Block& body = *call->blocks().front();
    for (Node* node : std::vector(forward.nodes().rbegin(), forward.nodes().rend())) {
        node->detach();
        body.prependNode(node);
    }
    for (int position = 0; position < countOf(forward.outputs()); ++position)
        body.replaceOutput(position, forward.outputs()[position]);

    // Both lists begin with the results, and go on with the first block's inputs.
    const std::vector<Value*> replaced = valuesDefinedBy(custom);
    for (int index = 0; Value * value : valuesDefinedBy(*call)) {
        Value& old = *replaced[index++];
        const std::string name = old.name();
        old.replaceAllUsesWith(value);
        old.setName(provisionalName);
        nameAsSpelt(*value, name);
        value->setType(old.type());
    }
    const std::string name = custom.name();
    custom.destroy();
    call->setName(name);
}

} // namespace

void keepOnlyForwardBlocks(Graph& graph)
{
    std::vector<Node*> found;
    forEachNode(*graph.root(), [&](Node& node) {
        if (node.op() == op::CustomGradient)
            found.push_back(&node);
    });
    // The inner ones go first, since a backward block takes its nodes with it.
    for (Node* custom : found | std::views::reverse)
        replaceByCall(*custom);
}

} // namespace backstep::onnx
