#include "core/formats/recording/Replay.h"

#include "core/formats/importing/Builder.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Recorded.h"

#include <fmt/format.h>

namespace backstep::recorded {
namespace {

/// `pairs` has each operand, and then what it held.
Node* appendReplayed(Block* block, const Provenance& provenance, const Replay& replay, std::vector<Value*> results,
                     const std::vector<Value*>& pairs)
{
    const int count = countOf(results);
    results.insert(results.end(), pairs.begin(), pairs.end());
    const Attributes attributes{
        {"operator", replay.name}, {"results", std::int64_t{count}}, {"tolerance", replay.tolerance}};
    return importing::appendNode(block, provenance, op::Replayed, std::move(results), attributes, count);
}

Value* appendZeros(Block* block, const Provenance& provenance, const Layout& layout)
{
    const Tensor zeros = Tensor::full(layout.dtype, {}, 0).broadcastTo(layout.sizes);
    return importing::appendNode(block, provenance, op::Constant, {}, {{"value", zeros}}, 1)->output();
}

void replayGradient(const Node& node, const Replay& replay)
{
    Block* backward = node.blocks()[1];
    std::vector<Value*> pairs;
    for (Value* incoming : backward->inputs()) {
        const Replay::Result& result = replay.results[incoming->position()];
        if (isFloat(result.layout.dtype))
            pairs.insert(pairs.end(),
                         {incoming, result.gradient ? result.gradient(backward)
                                                    : appendZeros(backward, node.provenance(), result.layout)});
    }
    std::vector<Value*> gradients;
    std::vector<int> positions;
    int position = 0;
    for (const Replay::Operand& operand : replay.operands) {
        if (!operand.isDifferentiated)
            continue;
        if (operand.gradient) {
            gradients.push_back(operand.gradient(backward));
            positions.push_back(position);
        }
        backward->replaceOutput(position++, node.graph()->none());
    }
    const Node* replayed = appendReplayed(backward, node.provenance(), replay, gradients, pairs);
    for (int index = 0; index < countOf(positions); ++index)
        backward->replaceOutput(positions[index], replayed->output(index));
}

} // namespace

std::vector<Value*> appendReplay(Block* block, const Provenance& provenance, const Replay& replay)
{
    std::vector<Value*> differentiated;
    for (const Replay::Operand& operand : replay.operands) {
        if (operand.isDifferentiated)
            differentiated.push_back(operand.value);
    }
    const auto holdsFloats = [](const Replay::Result& result) { return isFloat(result.layout.dtype); };
    const Node* custom = nullptr;
    if (!differentiated.empty() && std::ranges::any_of(replay.results, holdsFloats)) {
        custom =
            importing::appendNode(block, provenance, op::CustomGradient, differentiated, {}, countOf(replay.results));
        block = custom->blocks()[0];
    }

    std::vector<Value*> pairs;
    int position = 0;
    for (const Replay::Operand& operand : replay.operands) {
        Value* held = custom && operand.isDifferentiated ? block->inputs()[position++] : operand.value;
        if (operand.contents)
            pairs.insert(pairs.end(), {held, operand.contents(block)});
    }
    std::vector<Value*> results;
    for (const Replay::Result& result : replay.results)
        results.push_back(result.contents(block));
    Node* replayed = appendReplayed(block, provenance, replay, results, pairs);
    if (!replay.isGuarded)
        replayed->setAttribute(op::unguardedAttribute, std::int64_t{1});
    if (!custom)
        return replayed->outputs();

    for (Value* result : replayed->outputs())
        block->replaceOutput(result->position(), result);
    if (replay.hasGradients)
        replayGradient(*custom, replay);
    else
        refuseGradient(*custom, replay.name);
    return custom->outputs();
}

void appendRefusal(Block* block, const Provenance& provenance, std::string message)
{
    importing::appendNode(block, provenance, op::Raise, {},
                          {{"message", std::move(message)}, {"refusal", std::int64_t{1}}}, 0);
}

void refuseGradient(const Node& node, std::string_view subject)
{
    Block* backward = node.blocks()[1];
    appendRefusal(
        backward, node.provenance(),
        fmt::format("the gradient of {} is not in the recording, because the recorded step did not compute it",
                    subject));
    for (int position = 0; position < countOf(node.inputs()); ++position)
        backward->replaceOutput(position, node.graph()->none());
}

} // namespace backstep::recorded
