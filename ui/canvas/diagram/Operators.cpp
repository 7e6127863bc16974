#include "ui/canvas/diagram/Operators.h"

#include "core/ops/Operator.h"
#include "ui/canvas/DisplayNames.h"

#include <unordered_map>

namespace backstep::canvas {

Trait traitOf(const Node& node)
{
    return traitOf(node.op());
}

Trait traitOf(std::string_view op)
{
    static const auto traits = [] {
        std::unordered_map<std::string_view, Trait> table;
        const auto add = [&](Trait trait, std::initializer_list<std::string_view> names) {
            for (const std::string_view name : names)
                table.emplace(name, trait);
        };
        add(Trait::Measure, {"shape", "size", "list_length", "eye_like"});
        add(Trait::View, {"identity", "cast", "cast_like", "reshape", "flatten", "squeeze", "unsqueeze", "transpose",
                          "expand", "tile", "concat", "split", "trilu"});
        add(Trait::Selection, {"gather", "slice"});
        add(Trait::Generator, {"constant_of_shape", "range", "list"});
        add(Trait::Arithmetic,
            {"add", "sub", "mul", "div", "mod", "neg", "abs", "floor", "ceil", "min", "max", "clip", "where"});
        add(Trait::Test, {"less", "less_or_equal", "greater", "greater_or_equal", "equal", "not", "and", "or", "xor",
                          "is_nan", "is_inf"});
        add(Trait::Reduction, {"reduce_sum", "reduce_prod", "reduce_min", "reduce_max", "reduce_mean", "reduce_l1",
                               "reduce_l2", "reduce_log_sum_exp", "reduce_sum_square", "argmax", "argmin"});
        add(Trait::Product, {"matmul", "gemm", "einsum", "conv", "conv_transpose"});
        return table;
    }();
    const auto found = traits.find(op);
    return found == traits.end() ? Trait::Other : found->second;
}

std::int64_t integerAttribute(const Node& node, std::string_view name, std::int64_t fallback)
{
    const auto found = node.attributes().find(name);
    const auto* number = found == node.attributes().end() ? nullptr : std::get_if<std::int64_t>(&found->second);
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
