#include "core/formats/torch/recorded/Replays.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Recorded.h"

namespace backstep::recorded {
namespace {

/// `pairs` has each operand, and then what it held. Null means that the recording does not say.
Node* appendReplayed(const Context& context, const aten::Builder& builder, const std::string& name,
                     std::vector<Value*> results, const std::vector<Value*>* pairs)
{
    const int count = countOf(results);
    Attributes attributes{{"operator", name}, {"results", std::int64_t{count}}, {"tolerance", context.tolerance}};
    if (pairs)
        results.insert(results.end(), pairs->begin(), pairs->end());
    else
        attributes.emplace(op::unguardedAttribute, std::int64_t{1});
    return builder.append(op::Replayed, results, std::move(attributes), count);
}

/// The sum of those that are for `value`, or null.
Value* summedGradient(const Context& context, const aten::Builder& builder, const std::vector<Contents>& gradients,
                      int value)
{
    Value* total = nullptr;
    for (const Contents& gradient : gradients) {
        if (gradient.value == value) {
            Value* term = context.constantOf(builder, gradient);
            total = total ? builder.add("add", {total, term}) : term;
        }
    }
    return total;
}

/// `operands` are the values that the inputs of `node` stand for.
void replayGradient(const Context& context, const Call& call, const Node& node, const std::vector<int>& operands)
{
    Block* backward = node.blocks()[1];
    const aten::Builder builder(backward, node.provenance());
    std::vector<Value*> pairs;
    for (int index = 0; index < countOf(*call.results); ++index) {
        const int result = (*call.results)[index].value;
        if (!isFloat(context.recording.layoutOf(result).dtype))
            continue;
        Value* incoming = backward->inputs()[index];
        Value* recorded = summedGradient(context, builder, call.resultGradients, result);
        if (!recorded)
            recorded = aten::Emitter(builder)("zeros_like", {context.values.symbolFor(result, incoming)}).value;
        pairs.insert(pairs.end(), {incoming, recorded});
    }
    std::vector<Value*> gradients;
    std::vector<int> positions;
    for (int position = 0; position < countOf(operands); ++position) {
        backward->replaceOutput(position, node.graph()->none());
        if (Value* gradient = summedGradient(context, builder, call.operandGradients, operands[position])) {
            gradients.push_back(gradient);
            positions.push_back(position);
        }
    }
    const Node* replayed = appendReplayed(context, builder, node.provenance().sourceOp, gradients, &pairs);
    for (int index = 0; index < countOf(positions); ++index)
        backward->replaceOutput(positions[index], replayed->output(index));
}

} // namespace

std::vector<Value*> replayCall(const Context& context, const Call& call, const std::vector<Value*>& operands)
{
    const std::string& spelled = context.recording.operators[call.op];
    const std::string name = spelled.substr(0, spelled.find('.'));
    const std::vector<const Argument*> arguments = call.tensorOperands();
    std::map<int, Value*> held;
    std::vector<int> differentiated;
    std::vector<Value*> inputs;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        const bool isNew = held.emplace(arguments[index]->value(), operands[index]).second;
        if (isNew && operands[index] && arguments[index]->requiresGradient && call.recordsGradients &&
            context.isAtTop()) {
            differentiated.push_back(arguments[index]->value());
            inputs.push_back(operands[index]);
        }
    }
    const auto givesFloats = [&](const Contents& result) {
        return isFloat(context.recording.layoutOf(result.value).dtype);
    };
    aten::Builder builder = context.builder(name);
    Node* custom = nullptr;
    if (!inputs.empty() && std::ranges::any_of(*call.results, givesFloats)) {
        custom = builder.append(op::CustomGradient, inputs, {}, countOf(*call.results));
        builder = builder.in(custom->blocks()[0]);
        for (std::size_t position = 0; position < inputs.size(); ++position)
            held[differentiated[position]] = builder.block()->inputs()[position];
    }

    std::vector<Value*> pairs;
    for (const Contents& operand : call.operands.value_or(std::vector<Contents>())) {
        if (!held.contains(operand.value))
            fail("value {} is no operand of the call", operand.value);
        if (held.at(operand.value))
            pairs.insert(pairs.end(), {held.at(operand.value), context.constantOf(builder, operand)});
    }
    std::vector<Value*> results;
    for (const Contents& result : *call.results)
        results.push_back(context.constantOf(builder, result));
    const Node* replayed = appendReplayed(context, builder, name, results, call.operands ? &pairs : nullptr);
    if (!custom)
        return replayed->outputs();

    for (int index = 0; index < countOf(results); ++index)
        builder.block()->replaceOutput(index, replayed->output(index));
    if (call.resultGradients.empty())
        refuseGradient(*custom, name);
    else
        replayGradient(context, call, *custom, differentiated);
    return custom->outputs();
}

Value* replayFill(const Context& context, const Fill& fill)
{
    const aten::Builder builder = context.builder();
    return appendReplayed(context, builder, "a kernel outside PyTorch", {context.constantOf(builder, fill)}, nullptr)
        ->output();
}

Value* replayDraw(const Context& context, const aten::Builder& builder, const Contents& drawn, Value* fresh,
                  const std::vector<Value*>& parameters)
{
    std::vector<Value*> inputs{context.constantOf(builder, drawn), fresh};
    inputs.insert(inputs.end(), parameters.begin(), parameters.end());
    return builder.add(op::RecordedDraw, inputs,
                       parameters.empty() ? Attributes() : Attributes{{"tolerance", context.tolerance}});
}

Node* markDecision(const Context& context, const aten::Builder& builder, Value* value, Value* recorded,
                   std::string_view what)
{
    const std::string location = builder.provenance().location();
    const std::string subject = fmt::format("{} that Python saw{}{}", what, location.empty() ? "" : " at ", location);
    return builder.append(op::Decision, {value, recorded}, {{"what", subject}, {"tolerance", context.tolerance}}, 0);
}

void refuseGradient(const Node& node, std::string_view subject)
{
    Block* backward = node.blocks()[1];
    const std::string message = fmt::format(
        "the gradient of {} is not in the recording, because the recorded step did not compute it", subject);
    aten::Builder(backward, node.provenance())
        .append(op::Raise, {}, {{"message", message}, {"refusal", std::int64_t{1}}}, 0);
    for (int position = 0; position < countOf(node.inputs()); ++position)
        backward->replaceOutput(position, node.graph()->none());
}

} // namespace backstep::recorded
