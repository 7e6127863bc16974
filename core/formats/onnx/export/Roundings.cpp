#include "core/formats/onnx/export/Roundings.h"

#include "core/ops/MixedPrecision.h"

namespace backstep::onnx {
namespace {

Node* unplacedCast(Graph& graph, const Node& beside, DType dtype)
{
    Node* cast = graph.create("cast", {graph.missing()}, {{"to", std::string(dtypeName(dtype))}});
    cast->setProvenance(beside.provenance());
    return cast;
}

void castOperand(Node& node, int position, DType dtype)
{
    Node* cast = unplacedCast(*node.graph(), node, dtype);
    cast->insertBefore(&node);
    cast->replaceInput(0, node.input(position));
    node.replaceInput(position, cast->output());
}

/// The cast takes over the name, which may be that of an output of the model.
void castResult(Value& result, DType dtype)
{
    Node* cast = unplacedCast(*result.node()->graph(), *result.node(), dtype);
    cast->insertAfter(result.node());
    result.replaceAllUsesWith(cast->output());
    cast->replaceInput(0, &result);
    const std::string name = result.name();
    result.setName(name + "_wide");
    result.setType({});
    cast->output()->setImportedName(name);
}

/// `original` has the types and the attributes, and `node` is its twin in the clone.
bool spellOutRoundings(const Node& original, Node& node, const std::vector<Type>& types)
{
    std::vector<std::optional<AutocastOperand>> operands;
    for (const Value* input : original.inputs()) {
        const Type type = input->node() ? types[input->id()] : Type();
        operands.emplace_back(AutocastOperand{type.dtype.value_or(DType::Bool), !type.shape || !type.shape->empty()});
        if (input->node() && !type.dtype && autocastTypeOf(original))
            operands.back()->dtype = DType::Float32;
    }
    const auto halfOf = [&](const Value* output) {
        const std::optional<DType> dtype = types[output->id()].dtype;
        return dtype && isHalf(*dtype) ? dtype : std::nullopt;
    };
    const auto readsFused = [](const Value* input) { return isFused(*input); };
    const bool isInKernel =
        (isFused(original) || std::ranges::any_of(original.inputs(), readsFused)) && original.blocks().empty() &&
        original.op() != "cast" &&
        std::ranges::any_of(original.outputs(), [&](const Value* x) { return halfOf(x).has_value(); });

    const std::vector<int> converted = positionsToAutocast(original, operands);
    for (const int position : converted) {
        if (operands[position]->hasAxes || !isHalf(*autocastTypeOf(original))) {
            operands[position]->dtype = *autocastTypeOf(original);
            castOperand(node, position, operands[position]->dtype);
        }
    }
    for (int position = 0; isInKernel && position < countOf(operands); ++position) {
        if (isHalf(operands[position]->dtype))
            castOperand(node, position, DType::Float32);
    }
    for (const Value* output : original.outputs()) {
        if (isInKernel && !isFused(original) && halfOf(output))
            castResult(*node.output(output->position()), *halfOf(output));
    }
    node.removeAttribute(autocastAttribute);
    node.removeAttribute(fusedAttribute);
    return isInKernel || !converted.empty();
}

} // namespace

std::unique_ptr<Graph> withRoundingsSpelledOut(const Graph& graph, const std::vector<Type>& types)
{
    std::unique_ptr<Graph> copy = graph.clone();
    bool hasChanged = false;
    forEachNode(*graph.root(), [&](const Node& node) {
        hasChanged = spellOutRoundings(node, *copy->node(node.id()), types) || hasChanged;
    });
    return hasChanged ? std::move(copy) : nullptr;
}

} // namespace backstep::onnx
