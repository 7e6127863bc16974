#include "core/formats/torch/script/ReverseMode.h"

#include "core/formats/importing/Builder.h"
#include "core/formats/torch/aten/Trips.h"
#include "core/ir/Cloner.h"
#include "core/ir/Frames.h"
#include "core/ops/GradientOperators.h"

#include <ranges>

namespace backstep::script {
namespace {

using aten::Emitter;
using aten::Symbol;
using importing::Values;

Symbol asTensor(Value* value)
{
    return Symbol::ofTensor(value);
}

bool holdsList(const Value* value)
{
    return importing::isList(value) || (value->node() && frameOf(*value) && holdsList(valuesPassedTo(*value).front()));
}

Value* gradientIn(const Gradients& gradients, Value* value)
{
    const auto found = gradients.find(value);
    return found == gradients.end() ? nullptr : found->second;
}

Value* gradientOrZeros(const Emitter& emit, Value* gradient, Value* value)
{
    if (holdsList(value))
        aten::refuse("a gradient through the list '{}' is not supported", value->name());
    return gradient ? gradient : emit("zeros_like", {asTensor(value)}).value;
}

Values variedCaptures(const Node& frame, const Gradients& gradients)
{
    Values captures = capturesOf(frame);
    std::erase_if(captures, [&](Value* value) { return !gradients.contains(value); });
    return captures;
}

/// Appends a copy of `block` on `arguments`, and takes `arriving`, the gradients of its outputs, back through that
/// copy. `gradients` must have entries for the arguments and captures that are varied.
void backpropagateBlock(const aten::Builder& builder, const Block& block, const Values& arguments,
                        const Values& arriving, Gradients& gradients)
{
    Cloner cloner(*block.graph());
    for (Value* captured : capturesOf(*block.owner()))
        cloner.map(captured, captured);
    for (const Value* input : block.inputs())
        cloner.map(input, arguments[input->position()]);
    forEachNode(block, [](const Node& node) {
        if (definitionOf(node).isRandom)
            aten::refuse("a gradient through {} in a branch or a loop is not supported", node.op());
    });
    std::vector<Node*> copies;
    for (const Node* node : block.nodes())
        copies.push_back(builder.block()->appendNode(cloner.clone(*node)));
    markDependants(copies, gradients);
    for (int position = 0; position < countOf(arriving); ++position)
        addGradient(builder, gradients, cloner.copyOf(block.outputs()[position]), arriving[position]);
    backpropagate(builder, copies, gradients);
}

void backpropagateBranch(const aten::Builder& builder, const Node& branch, const Values& arriving, Gradients& gradients)
{
    const Values varied = variedCaptures(branch, gradients);
    const Node* mirror = builder.append(op::If, branch.inputs(), {}, countOf(varied));
    for (const int side : {0, 1}) {
        const aten::Builder inside = builder.in(mirror->blocks()[side]);
        Gradients ofSide;
        for (Value* value : varied)
            ofSide.emplace(value, nullptr);
        backpropagateBlock(inside, *branch.blocks()[side], {}, arriving, ofSide);
        for (int index = 0; index < countOf(varied); ++index)
            inside.block()->replaceOutput(index,
                                          gradientOrZeros(Emitter(inside), ofSide[varied[index]], varied[index]));
    }
    for (int index = 0; index < countOf(varied); ++index)
        addGradient(builder, gradients, varied[index], mirror->output(index));
}

/// Makes the loop give a list of what it carried at `position` when each trip began.
Value* collectCarried(Node& loop, int position)
{
    Block& body = bodyOf(loop);
    Node* empty = loop.graph()->create(op::List, {});
    empty->setProvenance(loop.provenance());
    empty->insertBefore(&loop);
    Value* list = body.addInput();
    const int place = list->position();
    loop.replaceInput(place, empty->output());
    for (Value* value : {empty->output(), list, loop.output(place)})
        importing::markAsList(value);
    const aten::Builder inside(&body, loop.provenance());
    body.replaceOutput(place, inside.add(op::ListInsert, {list, body.inputs()[position]}));
    return loop.output(place);
}

/// The positions of the tensors that a loop carries and that depend on what is varied.
std::vector<int> variedCarried(const Node& loop, const Gradients& gradients)
{
    const Block& body = bodyOf(loop);
    Gradients varied;
    for (Value* captured : variedCaptures(loop, gradients))
        varied.emplace(captured, nullptr);
    std::vector<int> positions;
    for (int known = -1; known < countOf(positions);) {
        known = countOf(positions);
        markDependants(body.nodes(), varied);
        for (Value* carried : body.inputs()) {
            const int position = carried->position();
            const bool isVaried = gradients.contains(loop.input(position)) || varied.contains(body.outputs()[position]);
            if (isVaried && !holdsList(carried) && varied.emplace(carried, nullptr).second)
                positions.push_back(position);
        }
    }
    return positions;
}

/// The loop that goes back carries the gradients of what was carried, and then the sums of those of what was captured.
void backpropagateLoop(const aten::Builder& builder, Node& loop, const Values& arriving, Gradients& gradients)
{
    const Emitter emit(builder);
    const std::vector<int> carried = variedCarried(loop, gradients);
    const Values captures = variedCaptures(loop, gradients);
    if (carried.empty())
        return;
    // A list that only grows is not read by any gradient, so its last state may stand for all.
    Values histories;
    for (int position = 0; position < countOf(arriving); ++position) {
        const Value* input = bodyOf(loop).inputs()[position];
        const auto appends = [](const Use& use) { return use.user->op() == op::ListInsert; };
        if (holdsList(input) && !std::ranges::all_of(input->uses(), appends))
            aten::refuse("a gradient through a loop that reads the list '{}' is not supported", input->name());
        histories.push_back(holdsList(input) ? nullptr : collectCarried(loop, position));
    }
    aten::Symbols initial;
    for (const int position : carried)
        initial.push_back(asTensor(gradientOrZeros(emit, arriving[position], loop.output(position))));
    for (Value* captured : captures)
        initial.push_back(asTensor(gradientOrZeros(emit, nullptr, captured)));

    const Symbol count = emit("len", {Symbol::ofTensorList(histories[carried.front()])});
    const auto trip = [&](const Emitter& body, const Symbol& counter, const aten::Symbols& state) {
        Value* fromEnd = body("sub", {-1, counter}).value;
        Values arguments = loop.outputs();
        for (int position = 0; position < countOf(histories); ++position) {
            if (histories[position])
                arguments[position] = body.builder().add(op::ListAt, {histories[position], fromEnd});
        }
        Values varied;
        Values ofOutputs(arriving.size());
        Gradients ofTrip;
        for (const int position : carried) {
            ofOutputs[position] = state[varied.size()].value;
            ofTrip.emplace(varied.emplace_back(arguments[position]), nullptr);
        }
        for (Value* captured : captures) {
            ofTrip.emplace(captured, state[varied.size()].value);
            varied.push_back(captured);
        }
        backpropagateBlock(body.builder(), bodyOf(loop), arguments, ofOutputs, ofTrip);
        aten::Trip next;
        for (Value* value : varied)
            next.state.push_back(asTensor(gradientOrZeros(body, ofTrip[value], value)));
        return next;
    };
    const aten::Symbols totals = aten::repeatTrips(emit, loop.name() + ".grad", count, initial, trip).state;
    for (std::size_t index = 0; index < totals.size(); ++index) {
        addGradient(builder, gradients,
                    index < carried.size() ? loop.input(carried[index]) : captures[index - carried.size()],
                    totals[index].value);
    }
}

/// Another node would draw another mask, so this one's is used.
Value* gradientOfDropout(const Emitter& emit, Node& dropout, Value* arriving)
{
    Value* mask = countOf(dropout.outputs()) > 1 ? dropout.output(1) : dropout.addOutput();
    const Symbol dropped = emit("mul", {asTensor(dropout.input(1)), asTensor(dropout.input(2))});
    const Symbol scale = emit("where", {asTensor(mask), emit("reciprocal", {emit("rsub", {dropped, 1})}), 0});
    return emit("mul", {asTensor(arriving), emit.castLike(scale, asTensor(arriving))}).value;
}

void backpropagateOperator(const aten::Builder& builder, const Node& node, const Values& arriving, Gradients& gradients)
{
    Dims positions;
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        if (gradients.contains(node.input(position)) && definitionOf(node).roleOf(position) == Port::Role::Data)
            positions.push_back(position);
    }
    for (int result = 0; result < countOf(arriving); ++result) {
        if (!arriving[result])
            continue;
        GradientNode wanted = gradientNodeFor(node.op(), node.attributes(), countOf(arriving), result, positions);
        if (!findOperator(wanted.op))
            aten::refuse("a gradient through {} is not supported", node.op());
        Values inputs = node.inputs();
        inputs.insert(inputs.begin(), arriving[result]);
        const Node* step = builder.append(wanted.op, inputs, std::move(wanted.attributes), countOf(positions));
        for (int index = 0; index < countOf(positions); ++index) {
            Value* operand = node.input(static_cast<int>(positions[index]));
            addGradient(builder, gradients, operand, step->output(index));
        }
    }
}

} // namespace

std::vector<Value*> differentiatedOperands(const Node& node)
{
    const Operator& definition = definitionOf(node);
    Values operands = capturesOf(node);
    for (int position = 0; position < countOf(node.inputs()) && definition.passesGradient; ++position) {
        if (node.input(position)->node() && node.op() != op::If && definition.roleOf(position) == Port::Role::Data)
            operands.push_back(node.input(position));
    }
    return operands;
}

void addGradient(const aten::Builder& builder, Gradients& gradients, Value* value, Value* term)
{
    const auto found = gradients.find(value);
    if (found != gradients.end() && term)
        found->second = found->second ? Emitter(builder)("add", {asTensor(found->second), asTensor(term)}).value : term;
}

void markDependants(ArrayRef<Node*> nodes, Gradients& gradients)
{
    for (const Node* node : nodes) {
        if (std::ranges::none_of(differentiatedOperands(*node),
                                 [&](Value* value) { return gradients.contains(value); }))
            continue;
        for (Value* output : node->outputs())
            gradients.emplace(output, nullptr);
    }
}

void backpropagate(const aten::Builder& builder, ArrayRef<Node*> nodes, Gradients& gradients)
{
    for (Node* node : nodes | std::views::reverse) {
        Values arriving;
        for (Value* output : node->outputs())
            arriving.push_back(gradientIn(gradients, output));
        const auto isVaried = [&](Value* value) { return gradients.contains(value); };
        if (std::ranges::count(arriving, nullptr) == countOf(arriving) ||
            std::ranges::none_of(differentiatedOperands(*node), isVaried))
            continue;
        // A part of a gradient belongs to the line that it differentiates.
        const aten::Builder here(builder.block(), node->provenance());
        if (node->op() == op::While)
            backpropagateLoop(here, *node, arriving, gradients);
        else if (node->op() == op::If)
            backpropagateBranch(here, *node, arriving, gradients);
        else if (node->op() == op::Call)
            backpropagateBlock(here, bodyOf(*node), node->inputs(), arriving, gradients);
        else if (node->op() == "dropout")
            addGradient(here, gradients, node->input(0), gradientOfDropout(Emitter(here), *node, arriving.front()));
        else
            backpropagateOperator(here, *node, arriving, gradients);
    }
}

} // namespace backstep::script
