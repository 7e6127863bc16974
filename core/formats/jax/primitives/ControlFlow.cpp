#include "core/formats/importing/CountedLoop.h"
#include "core/formats/jax/Table.h"
#include "core/formats/recording/Replay.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Operator.h"

namespace backstep::jax {
namespace {

void setOutputs(Block* block, const Values& outputs)
{
    if (outputs.size() != block->outputs().size())
        fail("a block gives {} values, and must give {}", outputs.size(), block->outputs().size());
    for (int position = 0; position < countOf(outputs); ++position)
        block->replaceOutput(position, outputs[position]);
}

Values scanLoop(const Source& jax)
{
    Lowering& lowering = jax.lowering();
    const Values operands = jax.inputs();
    const auto carried = static_cast<std::size_t>(jax.integer("carried"));
    const std::int64_t length = jax.integer("length");
    const bool isReversed = jax.flag("reverse");
    const Values initial = ArrayRef<Value*>(operands).slice(0, carried).vec();
    const int stacked = countOf(ArrayRef<int>(jax.equation().results).slice(carried));
    if (length == 0) {
        Values results = jax.zeroResults();
        std::ranges::copy(initial, results.begin());
        return results;
    }

    const importing::Builder outside(lowering.block(), lowering.names(), "scan", jax.provenance());
    Value* count = jax.whole(length);
    const importing::CountedLoop loop(outside, initial, std::vector<std::string>(stacked, "ys"));
    lowering.names().claim(loop.node(), "scan", importing::Claim::Invented);
    Values inputs = loop.state();
    Value* index = isReversed ? loop.counterFromEnd() : loop.counter();
    for (Value* sequence : ArrayRef<Value*>(operands).slice(carried))
        inputs.push_back(loop.body().select("x", sequence, 0, index));
    const Values outputs = lowering.lower(jax.equation().blocks.at(0), loop.body().block(), inputs);
    loop.finishTrip(ArrayRef<Value*>(outputs).slice(0, carried).vec());
    for (int list = 0; list < stacked; ++list)
        loop.collect(list, outputs.at(carried + list), isReversed);
    loop.repeat(count);

    Values results = loop.finalState();
    for (int list = 0; list < stacked; ++list)
        results.push_back(outside.add("ys", op::ListConcat, {loop.collected(list)}, {{"new_axis", 1}}));
    return results;
}

/// Under `vmap` each sample has a condition of its own. The loop goes on while any holds, and the others stand still.
Values whileLoop(const Source& jax)
{
    Lowering& lowering = jax.lowering();
    const Jaxpr& test = jax.equation().blocks.at(0);
    const Node* loop = jax.node(op::While, jax.inputs(), {}, 0);
    lowering.names().claim(loop, "while_loop", importing::Claim::Invented);
    Block* predicate = loop->blocks()[0];
    Block* body = loop->blocks()[1];
    const Values conditions = lowering.lower(test, predicate, predicate->inputs());
    Values next = lowering.lower(jax.equation().blocks.at(1), body, body->inputs());
    setOutputs(predicate, conditions);
    if (const Dims& samples = lowering.program().header.layoutOf(test.outputs.at(0)).sizes; !samples.empty()) {
        {
            const Lowering::Scope scope(lowering, predicate);
            setOutputs(predicate, {jax("reduce_max", conditions, {{"keepdims", 0}})});
        }
        const Lowering::Scope scope(lowering, body);
        Value* goesOn = lowering.lower(test, body, body->inputs()).front();
        for (int position = 0; position < countOf(next); ++position) {
            Dims sizes = samples;
            sizes.resize(jax.type(position).rank(), 1);
            next[position] =
                jax("where", {jax.reshape(goesOn, samples, sizes), next[position], body->inputs().at(position)});
        }
    }
    setOutputs(body, next);
    return loop->outputs();
}

/// Halves the branches from `first` up to `last`, so that a long `switch` does not nest deeply.
Values branchesBetween(const Source& jax, Value* index, int first, int last)
{
    Lowering& lowering = jax.lowering();
    if (last - first <= 1)
        return lowering.lower(jax.equation().blocks.at(first), lowering.block(), {});
    const int middle = (first + last) / 2;
    Value* isUpper = jax("greater_or_equal", {index, jax.number(middle, jax.type().dtype)});
    const Node* choice = jax.node(op::If, {isUpper}, {}, countOf(jax.equation().results));
    for (const bool isThen : {true, false}) {
        const Lowering::Scope scope(lowering, choice->blocks()[isThen ? 0 : 1]);
        setOutputs(lowering.block(), branchesBetween(jax, index, isThen ? middle : first, isThen ? last : middle));
    }
    return choice->outputs();
}

/// JAX's gradient of a complex number is the conjugate of ours.
Value* inOtherConvention(const Source& jax, Value* gradient, const Layout& type)
{
    return isComplex(type.dtype) ? jax("conj", {gradient}) : gradient;
}

/// `x`, through which a gradient is refused.
Value* withRefusedGradient(const Source& jax, Value* x)
{
    const Node* node = jax.node(op::CustomGradient, {x}, {}, 1);
    setOutputs(node->blocks()[0], node->blocks()[0]->inputs());
    recorded::refuseGradient(*node, jax.equation().name);
    return node->output();
}

Values customGradient(const Source& jax)
{
    Lowering& lowering = jax.lowering();
    const Jaxpr& forward = jax.equation().blocks.at(0);
    const Jaxpr& backward = jax.equation().blocks.at(1);
    const Dims unrecorded = jax.integers("unrecorded");
    Values operands = jax.inputs();
    for (const std::int64_t position : unrecorded)
        operands.at(position) = withRefusedGradient(jax, operands.at(position));
    const Node* node = jax.node(op::CustomGradient, operands, {}, countOf(jax.equation().results));
    const std::string& name = jax.equation().name;
    lowering.names().claim(node, name.substr(name.find('.') + 1), importing::Claim::Invented);

    const Lowering::Scope forwardScope(lowering, node->blocks()[0]);
    lowering.define(forward.inputs, lowering.block()->inputs());
    lowering.lower(forward.equations);
    setOutputs(lowering.block(), lowering.read(forward.outputs));

    const Lowering::Scope backwardScope(lowering, node->blocks()[1]);
    Values arriving;
    for (Value* gradient : lowering.block()->inputs())
        arriving.push_back(inOtherConvention(jax, gradient, jax.resultType(gradient->position())));
    lowering.define(backward.inputs, arriving);
    lowering.lower(backward.equations);
    Values gradients;
    for (int position = 0; position < countOf(operands); ++position) {
        const Layout& type = jax.type(position);
        if (const int gradient = backward.outputs.at(position); gradient >= 0)
            gradients.push_back(inOtherConvention(jax, lowering.read(gradient), type));
        else if (std::ranges::count(unrecorded, position) > 0)
            gradients.push_back(jax.expand(jax.number(0, type.dtype), type.sizes));
        else
            gradients.push_back(node->graph()->none());
    }
    setOutputs(lowering.block(), gradients);
    return node->outputs();
}

/// Equinox's `error_if`, whose operand picks the message.
Values raiseMessage(const Source& jax)
{
    int index = 0;
    for (const recorded::Json& message : recorded::itemsOf(jax.setting("messages"))) {
        Value* isPicked = jax("equal", {jax.input(), jax.number(index++, jax.type().dtype)});
        jax.node(op::Raise, {isPicked}, {{"message", message.get<std::string>()}}, 0);
    }
    return jax.zeroResults();
}

} // namespace

void addControlFlow(Table& table)
{
    table.add("scan", scanLoop);
    table.add("while", whileLoop);
    table.add("cond",
              [](const Source& jax) { return branchesBetween(jax, jax.input(), 0, countOf(jax.equation().blocks)); });
    // The recorder has kept only one platform's branch, so nothing reads the index.
    table.add("platform_index", &Source::zeroResults);
    table.add("custom_gradient", customGradient);
    table.add("error", raiseMessage);
    table.add("stop_gradient",
              [](const Source& jax) { return isFloat(jax.type().dtype) ? jax("detach", jax.inputs()) : jax.input(); });
    for (const char* marker : {"copy", "device_put", "layout_constraint", "name", "optimization_barrier", "pvary",
                               "reshard", "sharding_constraint", "stage"})
        table.add(marker, &Source::inputs);
}

} // namespace backstep::jax
