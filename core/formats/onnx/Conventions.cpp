#include "core/formats/onnx/Conventions.h"

#include "core/ops/Convention.h"

namespace backstep::onnx {

void followProducer(Graph& graph, std::string_view producer)
{
    const bool isFromTensorFlow = producer == "tf2onnx" || producer == "keras2onnx";
    forEachNode(*graph.root(), [&](Node& node) {
        const Operator* definition = findOperator(node.op());
        if (!definition || !hasConventions(*definition))
            return;
        // Clip stands for `clamp` between numbers or for `relu6`, and neither has a gradient at a bound.
        if (node.op() == "clip" && node.provenance().sourceOp == "Clip")
            node.setAttribute("exclusive", std::int64_t{1});
        if (isFromTensorFlow)
            node.setAttribute(conventionAttribute, tensorFlowConvention);
        else if (producer == "pytorch" && node.op() == "det")
            node.setAttribute(conventionAttribute, pyTorchConvention);
    });
}

} // namespace backstep::onnx
