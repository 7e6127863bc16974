#include "core/formats/rolling/Joins.h"

#include "core/ops/Operator.h"

namespace backstep::rolling {
namespace {

std::optional<std::int64_t> axisOfConcat(const Node& node)
{
    const auto axis = node.attributes().find("axis");
    if (node.op() != "concat" || node.block() || axis == node.attributes().end())
        return std::nullopt;
    const auto* number = std::get_if<std::int64_t>(&axis->second);
    return number ? std::optional(*number) : std::nullopt;
}

} // namespace

std::optional<JoinedUse> asJoinedUse(const Use& use, const Rewrite& rewrite)
{
    Node& user = *use.user;
    if (axisOfConcat(user))
        return user.attributes().size() == 1 ? std::optional(JoinedUse{&user, use.position}) : std::nullopt;
    if (user.op() != "unsqueeze" || user.block() || use.position != 0 || user.inputs().size() != 2 ||
        !user.attributes().empty() || user.outputs().size() != 1 || user.output()->uses().size() != 1)
        return std::nullopt;
    const Use next = user.output()->uses().front();
    const std::optional<std::int64_t> axis = axisOfConcat(*next.user);
    const Tensor* axes = user.input(1)->literal();
    if (!axis || !rewrite.isLive(next) || next.user->attributes().size() != 1 || !axes || !isInteger(axes->dtype()) ||
        axes->toInts() != Dims{*axis})
        return std::nullopt;
    return JoinedUse{next.user, next.position, &user};
}

bool isNextOperand(const JoinedUse& first, const JoinedUse& second, const Rewrite& rewrite)
{
    if (first.concat != second.concat || !first.unsqueeze != !second.unsqueeze)
        return false;
    int position = first.position + 1;
    while (position < second.position && !rewrite.isLive({first.concat, position}))
        ++position;
    return position == second.position;
}

void appendCompacted(Node& node, Sequence& sequence, Rewrite& rewrite)
{
    sequence.push_back(node.id());
    if (!rewrite.droppedOperands.contains(node.id()))
        return;
    std::vector<Value*> operands;
    for (int position = 0; position < countOf(node.inputs()); ++position) {
        if (rewrite.isLive({&node, position}))
            operands.push_back(node.input(position));
    }
    // A list that is the only operand is joined here, where the program did it.
    const Node& model = operands.size() == 1 ? *operands.front()->node() : node;
    const Appender appender(rewrite.graph, sequence, node.provenance());
    rewrite.replace(node, *appender.node(model.op(), &model == &node ? operands : model.inputs(), model.attributes()));
    if (&model != &node)
        rewrite.kill(model);
}

} // namespace backstep::rolling
