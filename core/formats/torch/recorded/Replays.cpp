#include "core/formats/torch/recorded/Replays.h"

#include "core/formats/recording/Replay.h"
#include "core/ops/Recorded.h"

namespace backstep::recorded {
namespace {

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

} // namespace

std::vector<Value*> replayCall(const Context& context, const Call& call, const std::vector<Value*>& operands)
{
    const std::string& spelled = context.recording.operators[call.op];
    Replay replay{.name = spelled.substr(0, spelled.find('.')),
                  .tolerance = context.tolerance,
                  .isGuarded = call.operands.has_value(),
                  .hasGradients = !call.resultGradients.empty()};
    const aten::Builder builder = context.builder(replay.name);
    const auto contentsOf = [&](const Contents& contents) -> Replay::Constant {
        return [&, contents](Block* block) { return context.constantOf(builder.in(block), contents); };
    };
    const auto gradientOf = [&](const std::vector<Contents>& gradients, int value) -> Replay::Constant {
        if (!std::ranges::count(gradients, value, &Contents::value))
            return {};
        return [&, value](Block* block) { return summedGradient(context, builder.in(block), gradients, value); };
    };
    const std::vector<const Argument*> arguments = call.tensorOperands();
    std::map<int, Replay::Operand*> known;
    replay.operands.reserve(arguments.size());
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        const int value = arguments[index]->value();
        if (!known.emplace(value, nullptr).second || !operands[index])
            continue;
        const bool isDifferentiated = arguments[index]->requiresGradient && call.recordsGradients && context.isAtTop();
        known[value] = &replay.operands.emplace_back(
            Replay::Operand{operands[index], isDifferentiated, {}, gradientOf(call.operandGradients, value)});
    }
    for (const Contents& operand : call.operands.value_or(std::vector<Contents>())) {
        if (!known.contains(operand.value))
            fail("value {} is no operand of the call", operand.value);
        if (known.at(operand.value))
            known.at(operand.value)->contents = contentsOf(operand);
    }
    for (const Contents& result : *call.results)
        replay.results.push_back({context.recording.layoutOf(result.value), contentsOf(result),
                                  gradientOf(call.resultGradients, result.value)});
    return appendReplay(context.block, builder.provenance(), replay);
}

Value* replayFill(const Context& context, const Fill& fill)
{
    const aten::Builder builder = context.builder();
    const auto contents = [&](Block* block) { return context.constantOf(builder.in(block), fill); };
    const Replay replay{.name = "a kernel outside PyTorch",
                        .tolerance = context.tolerance,
                        .isGuarded = false,
                        .results = {{context.recording.layoutOf(fill.value), contents, {}}}};
    return appendReplay(context.block, builder.provenance(), replay).front();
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

} // namespace backstep::recorded
