#include "core/runtime/program/Counters.h"

namespace backstep {
namespace {

bool liesIn(const Value& value, const Node& loop)
{
    for (const Node* node = value.node(); node; node = node->block()->owner()) {
        if (node == &loop)
            return true;
    }
    return false;
}

std::optional<int> carriedPosition(const Node& loop, const Value& value)
{
    if (value.isBlockInput() && value.node()->block()->owner() == &loop)
        return value.position();
    const std::vector<Value*>& successors = loop.blocks().back()->outputs();
    const auto found = std::ranges::find(successors, &value);
    return found == successors.end() ? std::nullopt : std::optional(static_cast<int>(found - successors.begin()));
}

} // namespace

std::optional<std::int64_t> counterStep(const Node& loop, int position)
{
    const Block& body = *loop.blocks().back();
    const Node* sum = body.outputs().at(position)->node();
    if (!sum || sum->op() != "add" || sum->inputs().size() != 2)
        return std::nullopt;
    for (const int side : {0, 1}) {
        const Tensor* step = sum->input(1 - side)->literal();
        if (sum->input(side) == body.inputs()[position] && step && isInteger(step->dtype()) && step->count() == 1 &&
            step->item() > 0)
            return step->toInts().front();
    }
    return std::nullopt;
}

std::optional<CounterTest> asCounterTest(const Node& loop, const Node& comparison)
{
    if ((comparison.op() != "less" && comparison.op() != "greater") || comparison.inputs().size() != 2)
        return std::nullopt;
    const int side = comparison.op() == "less" ? 0 : 1;
    const Value* bound = comparison.input(1 - side);
    const std::optional<int> position = carriedPosition(loop, *comparison.input(side));
    if (!position || !bound->node() || (!bound->literal() && liesIn(*bound, loop)))
        return std::nullopt;
    const std::optional<std::int64_t> step = counterStep(loop, *position);
    return step ? std::optional(CounterTest{*position, *step, bound}) : std::nullopt;
}

} // namespace backstep
