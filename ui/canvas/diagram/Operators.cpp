#include "ui/canvas/diagram/Operators.h"

#include "ui/canvas/DisplayNames.h"

namespace backstep::canvas {

OperatorKind kindOf(const Node& node)
{
    return definitionOf(node).kind;
}

std::int64_t integerAttribute(const Node& node, std::string_view name, std::int64_t fallback)
{
    const auto* number = givenAttribute<std::int64_t>(node, name);
    return number ? *number : fallback;
}

const Tensor* fixedTensor(const Value& value)
{
    const std::optional<Stored>& stored = value.stored();
    if (stored && stored->isParameter && stored->isFrozen && tidyName(value.name()).isEmpty())
        return &stored->tensor;
    return value.literal();
}

const Value* optionalInput(const Node& node, int position)
{
    return position < std::ssize(node.inputs()) && !node.input(position)->isNone() ? node.input(position) : nullptr;
}

bool liesIn(const Node& node, const Node& frame)
{
    const Node* around = &node;
    while (around && around != &frame)
        around = around->block()->owner();
    return around != nullptr;
}

QString operandName(const Node& node, int position)
{
    const Operator* definition = findOperator(node.op());
    if (!definition || definition->inputs.empty())
        return QStringLiteral("operand %1").arg(position);
    const int declared = std::min(position, static_cast<int>(definition->inputs.size()) - 1);
    const Port& port = definition->inputs[declared];
    const bool isNumbered = port.arity == Port::Arity::Variadic || declared < position;
    return literalText(port.name) + (isNumbered ? u' ' + QString::number(position - declared) : QString());
}

} // namespace backstep::canvas
