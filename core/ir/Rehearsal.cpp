#include "core/ir/Rehearsal.h"

#include "core/ir/Retype.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

bool overflowsWhenRetyped(const Tensor& original, const Tensor& retyped)
{
    if (!isFloat(original.dtype()) || largestOf(retyped.dtype()) >= largestOf(original.dtype()))
        return false;
    const auto isAlike = [](double before, double after) { return std::isinf(before) == std::isinf(after); };
    return !std::ranges::equal(original.toDoubles(), retyped.toDoubles(), isAlike);
}

void castWhereDefined(Graph& graph, Value& value, const Value& original, DType dtype)
{
    value.setType(original.type());
    value.setStored(original.stored());
    Node* cast = graph.create("cast", {graph.missing()}, {{"to", std::string(dtypeName(dtype))}});
    const std::string name = fmt::format("{}_as_{}", value.name(), dtypeName(dtype));
    cast->setName(name);
    cast->output(0)->setName(name);
    if (value.isBlockInput())
        graph.root()->prependNode(cast);
    else
        cast->insertAfter(value.node());
    value.replaceAllUsesWith(cast->output(0));
    cast->replaceInput(0, &value);
}

} // namespace

Rehearsal Rehearsal::in(DType dtype, const Graph& original, const NamedTensors& inputs)
{
    Rehearsal result{original.clone(), retypedFloats(inputs, dtype)};
    Graph& graph = *result.graph;
    retypeFloats(graph, dtype);
    for (std::size_t position = 0; position < inputs.size(); ++position) {
        const auto& [name, given] = inputs[position];
        const Value* input = original.findValue(name);
        if (input && overflowsWhenRetyped(given, result.inputs[position].tensor)) {
            result.inputs[position].tensor = given;
            castWhereDefined(graph, *graph.value(input->id()), *input, dtype);
        }
    }
    std::vector<std::string> lost;
    forEachNode(*original.root(), [&](const Node& node) {
        const Tensor* literal = node.op() == op::Constant ? node.output(0)->literal() : nullptr;
        if (!literal)
            return;
        Value& twin = *graph.value(node.output(0)->id());
        if (literal->count() == 1 && literal->item() != 0 && twin.literal()->item() == 0)
            lost.push_back(fmt::format("{} ({:.3g})", twin.name(), literal->item()));
        if (overflowsWhenRetyped(*literal, *twin.literal())) {
            twin.node()->setAttribute("value", *literal);
            castWhereDefined(graph, twin, *node.output(0), dtype);
        }
    });
    if (lost.size() == 1)
        result.notices.push_back(fmt::format("the constant {} is 0 in {}", lost.front(), dtypeName(dtype)));
    else if (!lost.empty())
        result.notices.push_back(
            fmt::format("{} constants are 0 in {}, the first being {}", lost.size(), dtypeName(dtype), lost.front()));
    return result;
}

} // namespace backstep
