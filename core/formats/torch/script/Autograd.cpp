#include "core/formats/torch/script/Autograd.h"

#include "core/formats/torch/aten/Checks.h"
#include "core/formats/torch/aten/Signature.h"
#include "core/formats/torch/script/ReverseMode.h"
#include "core/ir/Frames.h"
#include "core/ir/Ports.h"
#include "core/ops/BeyondOnnx.h"

#include <limits>
#include <set>

namespace backstep::script {
namespace {

/// Its inputs are the call's outputs, a gradient for each, and the call's inputs. It gives the gradient of each input,
/// and then whether that is used.
constexpr std::string_view pendingGrad = "aten::grad";

using ValueSet = std::set<Value*>;

/// `values`, and all that `next` leads to from them.
ValueSet closureOf(std::vector<Value*> values, const std::function<std::vector<Value*>(const Value&)>& next)
{
    ValueSet found;
    while (!values.empty()) {
        Value* value = values.back();
        values.pop_back();
        if (value->node() && found.insert(value).second)
            std::ranges::copy(next(*value), std::back_inserter(values));
    }
    return found;
}

/// What a gradient passes to from `value`, also into frames and to earlier trips.
std::vector<Value*> sourcesAcrossFrames(const Value& value)
{
    return frameOf(value) ? valuesPassedTo(value) : differentiatedOperands(*value.node());
}

/// Whether `value`, which a frame hands on, may have been computed from `input` where the call cannot see it: on an
/// earlier trip of a loop around the call, or within the frame that hands on both.
bool dependsOutOfSight(Value* value, Value* input)
{
    const Node* frame = frameOf(*value);
    if (frame != frameOf(*input))
        return value->isBlockInput() && !ancestorIn(*value->node()->block(), *input->node()) &&
               closureOf({value}, sourcesAcrossFrames).contains(input);
    const auto withinTrip = [frame](auto next) {
        return [=](const Value& met) { return frameOf(met) == frame ? std::vector<Value*>() : next(met); };
    };
    const ValueSet sources = closureOf(valuesPassedTo(*value), withinTrip(sourcesAcrossFrames));
    return std::ranges::any_of(closureOf(valuesPassedTo(*input), withinTrip(valuesPassedTo)),
                               [&](Value* origin) { return sources.contains(origin); });
}

/// The nodes before `call` that its outputs are computed from, in the order of the run.
std::vector<Node*> nodesBehind(const Node& call, ArrayRef<Value*> outputs, ArrayRef<Value*> inputs)
{
    std::set<const Node*> sources;
    for (Value* value :
         closureOf(outputs.vec(), [](const Value& met) { return differentiatedOperands(*met.node()); })) {
        sources.insert(value->node());
        for (Value* input : inputs) {
            if (value != input && frameOf(*value) && dependsOutOfSight(value, input))
                aten::refuse("a gradient to '{}' from '{}', which an earlier trip or branch computed from it, is not "
                             "supported",
                             input->name(), value->name());
        }
    }
    std::vector<Node*> nodes;
    for (const Block* block = call.block(); block; block = block->owner() ? block->owner()->block() : nullptr) {
        std::copy_if(block->nodes().rbegin(), block->nodes().rend(), std::back_inserter(nodes),
                     [&](const Node* node) { return sources.contains(node); });
    }
    std::ranges::reverse(nodes);
    return nodes;
}

void fillGradientBlock(const Node& call, Block& body)
{
    const aten::Builder builder(&body, call.provenance());
    const aten::Emitter emit(builder);
    const int inputCount = countOf(call.outputs()) / 2;
    const int outputCount = (countOf(call.inputs()) - inputCount) / 2;
    const ArrayRef<Value*> outputs = ArrayRef<Value*>(call.inputs()).slice(0, outputCount);
    const ArrayRef<Value*> inputs = ArrayRef<Value*>(call.inputs()).slice(call.inputs().size() - inputCount);
    const std::vector<Node*> nodes = nodesBehind(call, outputs, inputs);

    Gradients gradients;
    for (Value* input : inputs)
        gradients.emplace(input, nullptr);
    markDependants(nodes, gradients);
    for (int index = 0; index < outputCount; ++index)
        addGradient(builder, gradients, outputs[index], call.input(outputCount + index));
    backpropagate(builder, nodes, gradients);

    for (int index = 0; index < inputCount; ++index) {
        Value* gradient = gradients.at(inputs[index]);
        if (!gradient && !call.attributes().contains("allow_unused"))
            aten::raiseWhere(
                emit, Symbol::ofBool(true),
                Symbol::ofString(fmt::format("the outputs do not depend on input {} of autograd.grad", index)));
        body.replaceOutput(index, gradient ? gradient : emit("zeros_like", {Symbol::ofTensor(inputs[index])}).value);
        body.replaceOutput(inputCount + index, emit.cast(gradient != nullptr, DType::Bool).value);
    }
}

/// The gradient that arrives at `output`. Without one it must be a single number.
Symbol seedOf(const aten::Emitter& emit, const Symbol& output, const Symbol& given)
{
    if (!given.isNone() && !given.isTensor())
        fail("autograd.grad needs to know whether each of its grad_outputs is None");
    if (given.isTensor())
        return emit.castLike(given, output);
    aten::requiredWithin(emit, emit("numel", {output}), 1, 1, "without grad_outputs, the number of elements");
    return emit("ones_like", {output});
}

} // namespace

Symbol callAutogradGrad(Context& context, const aten::Invocation& call)
{
    static const aten::Signature signature(
        "outputs:l inputs:l grad_outputs:l=None (retain_graph=None) create_graph:b=False allow_unused=False");
    aten::Invocation resolved = call;
    for (Symbol& argument : resolved.positional)
        argument = context.heap.resolve(argument);
    for (auto& [keyword, argument] : resolved.keywords)
        argument = context.heap.resolve(argument);
    std::optional<Symbols> bound = signature.bind(resolved);
    if (!bound)
        fail("autograd.grad is not supported with these arguments");
    Provenance provenance = context.builder.provenance();
    provenance.sourceOp = pendingGrad;
    const aten::Arguments a(aten::Builder(context.builder.block(), provenance), signature, std::move(*bound));

    Symbols operands = a.elements("outputs");
    const int outputCount = countOf(operands);
    const Symbols seeds =
        a.has("grad_outputs") ? aten::unpack(a.builder(), a["grad_outputs"], outputCount) : Symbols(outputCount);
    const Symbols inputs = a.elements("inputs");
    if (!std::ranges::all_of(operands, &Symbol::isTensor) || !std::ranges::all_of(inputs, &Symbol::isTensor))
        fail("the outputs and inputs of autograd.grad must be tensors");
    for (int index = 0; index < outputCount; ++index)
        operands.push_back(seedOf(a, operands[index], seeds[index]));
    operands.insert(operands.end(), inputs.begin(), inputs.end());
    const bool allowsUnused = a.flag("allow_unused");
    const Node* node = a.append(pendingGrad, std::vector<aten::Operand>(operands.begin(), operands.end()),
                                allowsUnused ? Attributes{{"allow_unused", 1}} : Attributes(), 2 * countOf(inputs));
    Symbols gradients;
    for (int index = 0; index < countOf(inputs); ++index) {
        Symbol attached = Symbol::ofTensor(node->output(index), inputs[index].dtype, inputs[index].rank);
        const Symbol gradient = context.heap.adopt(a.branch(
            a["create_graph"], [&](const aten::Emitter&) { return attached; },
            [&](const aten::Emitter& emit) { return emit("detach", {attached}); }));
        const Symbol isUsed = Symbol::ofNumber(Symbol::Kind::Bool, node->output(countOf(inputs) + index));
        gradients.push_back(allowsUnused ? maybe(isUsed, gradient) : gradient);
    }
    return context.heap.addList(Symbol::ofList(gradients));
}

void expandAutogradCalls(Graph& graph, Names& names)
{
    std::vector<Node*> calls;
    forEachNode(*graph.root(), [&](Node& node) {
        if (node.op() == pendingGrad)
            calls.push_back(&node);
    });
    for (Node* call : calls) {
        Node* block = graph.create(op::Call, {}, {}, countOf(call->outputs()));
        block->setProvenance(call->provenance());
        block->insertBefore(call);
        try {
            fillGradientBlock(*call, bodyOf(*block));
        } catch (const aten::Unsupported& reason) {
            block->destroy();
            call->setAttribute(unsupportedAttribute, fmt::format("autograd.grad: {}", reason.what()));
            continue;
        }
        names.wish(block, "grad");
        for (Value* output : call->outputs()) {
            output->replaceAllUsesWith(block->output(output->position()));
            names.handOut(output, block->output(output->position()), std::numeric_limits<int>::max());
        }
        call->destroy();
    }
}

} // namespace backstep::script
