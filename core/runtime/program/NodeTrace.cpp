#include "core/runtime/program/NodeTrace.h"

#include "core/base/Error.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/MixedPrecision.h"
#include "core/primitives/Backpropagation.h"

namespace backstep {
namespace {

/// The gradients of all varied inputs, given one for every output.
std::vector<int> fullestGradient(const Program& program, const Program::NodeInfo& node, const NodeTrace& traced,
                                 prim::Trace& trace)
{
    prim::Backpropagation backpropagation(trace, traced.first, traced.first);
    std::vector<prim::Expr> varied;
    for (int position = 0; position < countOf(node.inputs); ++position) {
        const prim::Expr input = traced.inputs[position];
        if (input.defined() && program.slot(node.inputs[position]).isVaried && isFloat(input.dtype())) {
            varied.push_back(input);
            backpropagation.want(input, {});
        }
    }
    std::vector<prim::Expr> ones;
    ones.reserve(traced.outputs.size());
    for (const prim::Expr output : traced.outputs)
        ones.push_back(prim::full(trace, output.dtype(), output.sizes(), 1));
    backpropagation.run(traced.outputs, ones);

    std::vector<int> gradients;
    for (const prim::Expr input : varied) {
        if (const prim::Expr gradient = backpropagation.gradientOf(input); gradient.defined())
            gradients.push_back(gradient.id());
    }
    return gradients;
}

template <typename Kind>
const Kind& heldIn(const Program& program, Slot slot, const Datum& datum, std::string_view complaint)
{
    if (const auto* held = std::get_if<Kind>(&datum))
        return *held;
    if (std::holds_alternative<std::monostate>(datum))
        fail("an input is not wired");
    fail("{} {}", program.slot(slot).value->name(), complaint);
}

} // namespace

NodeTrace::NodeTrace(const Program::NodeInfo& node, prim::Trace& trace, std::vector<prim::Expr> operands,
                     prim::Expr randomKey)
    : inputs(std::move(operands)), first(trace.size())
{
    if (!node.definition)
        throw Error(whyUnsupported(*node.node));
    const int outputCount = countOf(node.outputs);
    outputs = node.definition->compute(Call(*node.definition, node.node->attributes(), trace,
                                            autocastOperands(*node.node, inputs), outputCount, randomKey));
    if (countOf(outputs) < outputCount)
        fail("it has {} results, but {} are asked for", outputs.size(), outputCount);
    outputs.resize(outputCount);
    const bool keepsDigits = isFused(*node.node);
    for (prim::Expr& output : outputs)
        output = keepsDigits && output.defined() && isHalf(output.dtype()) ? output : narrowed(output, first);
    end = trace.size();
}

bool NodeTrace::savesOutput(int position) const
{
    const prim::Expr output = outputs[position];
    return output.id() >= first && isFloat(output.dtype()) && !isOnHost(output);
}

std::vector<Slot> slotsForGradient(const Program& program, const Program::NodeInfo& node, const NodeTrace& traced,
                                   prim::Trace& trace)
{
    std::vector<int> unvisited = fullestGradient(program, node, traced, trace);
    for (int id = traced.first; id < traced.end; ++id) {
        if (trace[id].primitive == Primitive::Fetch)
            unvisited.push_back(id);
    }
    std::set<int> saved;
    for (int position = 0; position < countOf(traced.outputs); ++position) {
        if (traced.savesOutput(position))
            saved.insert(traced.outputs[position].id());
    }
    std::set<int> read;
    while (!unvisited.empty()) {
        const int id = unvisited.back();
        unvisited.pop_back();
        if (read.insert(id).second && id >= traced.first && !saved.contains(id))
            std::ranges::copy(trace[id].dataOperands(), std::back_inserter(unvisited));
    }

    std::vector<Slot> slots;
    for (int position = 0; position < countOf(node.inputs); ++position) {
        const prim::Expr input = traced.inputs[position];
        if (!input.defined() || program.isLiteral(node.inputs[position]))
            continue;
        // The backward step traces the node again, so it reads again whatever may decide a shape.
        const bool mayShape = !isFloat(input.dtype()) || isOnHost(input) || instructionOf(input).isConstant;
        if (mayShape || read.contains(input.id()))
            slots.push_back(node.inputs[position]);
    }
    for (int position = 0; position < countOf(node.outputs); ++position) {
        if (traced.savesOutput(position) && read.contains(traced.outputs[position].id()))
            slots.push_back(node.outputs[position]);
    }
    return slots;
}

const Tensor& tensorIn(const Program& program, Slot slot, const Datum& datum)
{
    return heldIn<Tensor>(program, slot, datum, "is a list, where a tensor is needed");
}

const TensorList& listIn(const Program& program, Slot slot, const Datum& datum)
{
    return heldIn<TensorList>(program, slot, datum, "is a tensor, where a list is needed");
}

std::string whyGradientDoesNotFit(const Value& input, const Tensor& operand, const Tensor& gradient)
{
    return fmt::format("{} is {}, but the backward block gives {} as its gradient", input.name(),
                       formatType(operand.dtype(), operand.sizes()), formatType(gradient.dtype(), gradient.sizes()));
}

} // namespace backstep
