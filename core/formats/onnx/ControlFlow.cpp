#include "core/formats/onnx/Source.h"
#include "core/ops/Operator.h"

#include <limits>

namespace backstep::onnx {
namespace {

void requireBodySignature(const GraphDef& body, int inputCount, int leastOutputCount)
{
    if (countOf(body.inputs) != inputCount)
        fail("its body takes {} inputs and is given {}", body.inputs.size(), inputCount);
    if (countOf(body.outputs) < leastOutputCount)
        fail("its body gives {} outputs and needs at least {}", body.outputs.size(), leastOutputCount);
}

Values requiredInputs(const Source& source, int first, int end)
{
    Values values;
    for (int position = first; position < end; ++position)
        values.push_back(source.input(position));
    return values;
}

/// One for each output of the body from `first` on.
std::vector<std::string> scanOutputNames(const GraphDef& body, int first)
{
    std::vector<std::string> names;
    for (int position = first; position < countOf(body.outputs); ++position)
        names.push_back(body.outputs[position].name);
    return names;
}

/// With no trips, only the declared type says what the result is. Like ONNX Runtime, this takes unknown sizes as 0.
Value* stackOfNothing(const Builder& build, const Type& element, std::int64_t axis)
{
    if (!element.dtype)
        return build.none();
    Dims sizes;
    for (const Dim& dim : element.shape.value_or(std::vector<Dim>{}))
        sizes.push_back(dim.size.value_or(0));
    const int rank = countOf(sizes) + 1;
    if (axis < -rank || axis >= rank)
        return build.none();
    sizes.insert(sizes.begin() + normalizeAxis(axis, rank), 0);
    return build.constant("no_trips", Tensor::full(*element.dtype, sizes, 0));
}

Value* stackTrips(const Builder& build, Value* list, const Type& element, std::int64_t axis)
{
    return build.add("stacked", op::ListConcat, {list, stackOfNothing(build, element, axis)},
                     {{"axis", axis}, {"new_axis", std::int64_t{1}}});
}

/// Looks through `identity`, and through a cast to bool, which leaves a condition as it is.
Value* conditionBehind(Value* value)
{
    for (const Node* node = value->node(); node && !value->isBlockInput(); node = value->node()) {
        const bool castsToBool = node->op() == "cast" && std::get<std::string>(node->attributes().at("to")) == "bool";
        if (node->op() != "identity" && !castsToBool)
            break;
        value = node->input(0);
    }
    return value;
}

bool isLiteralTrue(Value* value)
{
    const Tensor* literal = conditionBehind(value)->literal();
    return literal && literal->count() == 1 && literal->item() != 0;
}

bool limitsTrips(const Value* limit)
{
    while (limit->node() && limit->node()->op() == "identity")
        limit = limit->node()->input(0);
    const Tensor* literal = limit->literal();
    const bool largest = literal && literal->toInts() == Dims{std::numeric_limits<std::int64_t>::max()};
    return !limit->isNone() && !largest;
}

/// Removes the identities and casts that only passed the condition to the next trip.
void removeUnusedHandover(Value* value, const Block* body)
{
    while (value->uses().empty() && value != conditionBehind(value) && value->node()->block() == body) {
        Node* node = value->node();
        value = node->input(0);
        node->destroy();
    }
}

constexpr int counterPosition = 0;
constexpr int conditionPosition = 1;

/// Gives false, and changes nothing, unless the condition is provably true on every trip.
bool dropTrueCondition(const CountedLoop& loop)
{
    Block* body = loop.body().block();
    Value* initial = loop.node()->input(conditionPosition);
    Value* carried = body->inputs()[conditionPosition];
    Value* next = body->outputs()[conditionPosition];
    if (!isLiteralTrue(initial) || (conditionBehind(next) != carried && !isLiteralTrue(next)))
        return false;
    carried->replaceAllUsesWith(initial);
    next = body->outputs()[conditionPosition];
    body->eraseInput(conditionPosition);
    removeUnusedHandover(next, body);
    return true;
}

void completeLoop(const CountedLoop& loop, Value* limit)
{
    Value* test = dropTrueCondition(loop) ? nullptr : loop.predicate().block()->inputs()[conditionPosition];
    loop.continueWhile(test, limitsTrips(limit) ? limit : nullptr);
    if (limitsTrips(limit) || !loop.counter()->uses().empty())
        loop.advanceCounter();
    else
        loop.body().block()->eraseInput(counterPosition);
}

Dims takePerSequence(Source& source, std::string_view name, int count)
{
    Dims values = source.take<Dims>(name).value_or(Dims(count, 0));
    if (countOf(values) != count)
        fail("the attribute '{}' has {} entries and needs {}", name, values.size(), count);
    return values;
}

/// Before opset 9, a Scan ran on each sample of a batch, which is one Scan inside another.
Values lowerBatchedScan(Source& source)
{
    if (!source.optionalInput(0)->isNone())
        fail("sequence_lens is not supported");
    const Builder& build = source.builder;
    const Values batches = requiredInputs(source, 1, std::max(countOf(source.inputs), 2));
    Value* batchSize = build.sizeOf("batch_size", batches.front(), 0);
    const CountedLoop loop(build, {}, source.outputs);
    Source sample{.op = source.op,
                  .opset = 9,
                  .outputs = source.outputs,
                  .attributes = std::move(source.attributes),
                  .builder = loop.body().part("sample"),
                  .lowerSubgraph = source.lowerSubgraph};
    for (Value* batch : batches)
        sample.inputs.push_back(loop.body().select("sample", batch, 0, loop.counter()));
    if (const auto directions = sample.take<Dims>("directions"))
        sample.attributes["scan_input_directions"] = Attribute(*directions);
    Values results = lowerScan(sample);
    if (results.size() != source.outputs.size())
        fail("it names {} outputs and gives {}", source.outputs.size(), results.size());
    source.attributes = std::move(sample.attributes);
    loop.finishTrip({}, results);
    loop.repeat(batchSize);
    for (int index = 0; index < countOf(results); ++index)
        results[index] = stackTrips(build, loop.collected(index), {}, 0);
    return results;
}

} // namespace

Values lowerLoop(Source& source)
{
    const Builder& build = source.builder;
    const auto body = source.takeGraph("body");
    Values state = requiredInputs(source, 2, countOf(source.inputs));
    Value* condition = source.optionalInput(1);
    state.insert(state.begin(), condition->isNone() ? build.constant("enter", Tensor::scalar(true)) : condition);
    const int stateCount = countOf(state);
    requireBodySignature(*body, 1 + stateCount, stateCount);

    const CountedLoop loop(build, state, scanOutputNames(*body, stateCount));
    Values arguments = loop.state();
    arguments.insert(arguments.begin(), loop.counter());
    const Values given = source.lowerSubgraph(*body, loop.body().block(), arguments);
    loop.finishTrip({given.begin(), given.begin() + stateCount}, {given.begin() + stateCount, given.end()});

    Values results = loop.finalState();
    for (int index = 0; index < stateCount; ++index)
        build.named(results[index], body->inputs[1 + index].name + "_last");
    results.erase(results.begin());
    for (int index = stateCount; index < countOf(given); ++index)
        results.push_back(stackTrips(build, loop.collected(index - stateCount), body->outputs[index].type, 0));
    completeLoop(loop, source.optionalInput(0));
    return results;
}

Values lowerScan(Source& source)
{
    if (source.opset < 9)
        return lowerBatchedScan(source);
    const Builder& build = source.builder;
    const auto body = source.takeGraph("body");
    const std::int64_t sequenceCount = source.takeInteger("num_scan_inputs", 0);
    if (sequenceCount < 1 || sequenceCount > countOf(source.inputs))
        fail("num_scan_inputs is {}, with {} inputs", sequenceCount, source.inputs.size());
    const int stateCount = countOf(source.inputs) - static_cast<int>(sequenceCount);
    requireBodySignature(*body, countOf(source.inputs), stateCount);
    const Values sequences = requiredInputs(source, stateCount, countOf(source.inputs));
    const auto outputNames = scanOutputNames(*body, stateCount);
    const Dims inputAxes = takePerSequence(source, "scan_input_axes", countOf(sequences));
    const Dims inputReversed = takePerSequence(source, "scan_input_directions", countOf(sequences));
    const Dims outputAxes = takePerSequence(source, "scan_output_axes", countOf(outputNames));
    const Dims outputReversed = takePerSequence(source, "scan_output_directions", countOf(outputNames));

    // The longest, so that sequences of unequal length fail at a bad index instead of being cut short.
    Values lengths;
    for (int index = 0; index < countOf(sequences); ++index)
        lengths.push_back(build.sizeOf("length", sequences[index], inputAxes[index]));
    Value* length = lengths.size() == 1 ? lengths.front() : build.add("longest", "max", lengths);

    const CountedLoop loop(build, requiredInputs(source, 0, stateCount), outputNames);
    Values arguments = loop.state();
    for (int index = 0; index < countOf(sequences); ++index) {
        Value* position = inputReversed[index] != 0 ? loop.counterFromEnd() : loop.counter();
        arguments.push_back(loop.body().select("element", sequences[index], inputAxes[index], position));
    }
    const Values given = source.lowerSubgraph(*body, loop.body().block(), arguments);
    loop.finishTrip({given.begin(), given.begin() + stateCount}, {given.begin() + stateCount, given.end()});
    loop.repeat(length);

    Values results = loop.finalState();
    for (int index = 0; index < stateCount; ++index)
        build.named(results[index], body->inputs[index].name + "_last");
    for (int index = 0; index < countOf(outputNames); ++index) {
        const std::int64_t axis = outputAxes[index];
        Value* stacked = stackTrips(build, loop.collected(index), body->outputs[stateCount + index].type, axis);
        results.push_back(outputReversed[index] != 0 ? build.flip("reversed", stacked, axis) : stacked);
    }
    return results;
}

Values lowerSequenceMap(Source& source)
{
    const Builder& build = source.builder;
    const auto body = source.takeGraph("body");
    requireBodySignature(*body, countOf(source.inputs), 1);
    Values arguments = requiredInputs(source, 0, countOf(source.inputs));
    if (!isList(source.input(0)))
        fail("its first input must be a sequence");
    Values lengths;
    for (Value* argument : arguments) {
        if (isList(argument))
            lengths.push_back(build.add("length", op::ListLength, {argument}));
    }
    Value* length = lengths.size() == 1 ? lengths.front() : build.add("longest", "max", lengths);

    const CountedLoop loop(build, {}, scanOutputNames(*body, 0));
    for (Value*& argument : arguments) {
        if (isList(argument))
            argument = loop.body().add("element", op::ListAt, {argument, loop.counter()});
    }
    loop.finishTrip({}, source.lowerSubgraph(*body, loop.body().block(), arguments));
    loop.repeat(length);
    return ArrayRef<Value*>(loop.node()->outputs()).slice(1).vec();
}

Values lowerIf(Source& source)
{
    const int outputCount = countOf(source.outputs);
    const Node* node = source.builder.principal(op::If, {source.input(0)}, {}, outputCount);
    int branch = 0;
    for (const std::string_view name : {"then_branch", "else_branch"}) {
        const auto graph = source.takeGraph(name);
        if (!graph->inputs.empty() || countOf(graph->outputs) != outputCount)
            fail("its {} must take no inputs and give {} outputs", name, outputCount);
        Block* block = node->blocks()[branch++];
        const Values given = source.lowerSubgraph(*graph, block, {});
        for (int position = 0; position < outputCount; ++position) {
            block->replaceOutput(position, given[position]);
            if (isList(given[position]))
                markAsList(node->output(position));
        }
    }
    for (Value* output : node->outputs())
        source.builder.named(output, "unused");
    return node->outputs();
}

} // namespace backstep::onnx
