#include "core/formats/onnx/export/Soundness.h"

#include "core/base/Error.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Updates.h"
#include "core/primitives/Trace.h"

namespace backstep::onnx {
namespace {

bool isUnwired(const Value* value)
{
    return value->isMissing() || value->isNone();
}

void checkBlocks(const Node& node)
{
    if (std::ranges::any_of(node.inputs(), isUnwired))
        fail("an input is not wired");
    for (const Block* block : node.blocks()) {
        if (std::ranges::any_of(block->outputs(), isUnwired))
            fail("an output of its block is not wired");
    }
}

void checkOperator(const Node& node, const Operator& definition)
{
    if (std::ranges::any_of(node.inputs(), &Value::isMissing))
        fail("an input is not wired");
    if (!isExportable(definition))
        fail("it holds only for the step that was recorded, so it cannot be exported");
    if (definition.family == "list" && node.outputs().size() != 1)
        fail("it has one result, but {} are asked for", node.outputs().size());
    if (node.op() == op::List && node.inputs().empty())
        return;
    // A Call checks the inputs, the outputs and the attributes against the definition.
    prim::Trace trace({});
    std::vector<prim::Expr> inputs;
    for (const Value* input : node.inputs())
        inputs.push_back(input->isNone() ? prim::Expr() : prim::integer(trace, 0));
    const Call call(definition, node.attributes(), trace, inputs, countOf(node.outputs()));
}

} // namespace

bool isExportable(const Operator& definition)
{
    return definition.family != "recorded" && definition.name != op::Update;
}

void refuseNode(const Node& node, std::string_view reason)
{
    fail("node '{}' ({}): {}", node.name(), node.op(), reason);
}

void requireExportable(const Graph& graph)
{
    forEachNode(*graph.root(), [](const Node& node) {
        try {
            const Operator* definition = findOperator(node.op());
            if (!definition)
                throw Error(whyUnsupported(node));
            if (node.blocks().empty())
                checkOperator(node, *definition);
            else
                checkBlocks(node);
        } catch (const Error& error) {
            refuseNode(node, error.what());
        }
    });
    const std::vector<Value*>& outputs = graph.root()->outputs();
    if (outputs.empty())
        fail("the graph has no outputs");
    if (const auto unwired = std::ranges::find_if(outputs, isUnwired); unwired != outputs.end())
        fail("output {} of the graph is not wired", unwired - outputs.begin());
}

} // namespace backstep::onnx
