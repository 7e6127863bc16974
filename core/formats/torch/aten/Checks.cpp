#include "core/formats/torch/aten/Checks.h"

#include "core/ops/BeyondOnnx.h"

namespace backstep::aten {
namespace {

/// Whether `lower <= upper` holds whatever the run does. None is no bound.
bool isKnownInOrder(const Symbol& lower, const Symbol& upper)
{
    const auto isKnown = [](const Symbol& x) { return x.isNumber() && x.isConstant(); };
    return lower.isNone() || upper.isNone() || (isKnown(lower) && isKnown(upper) && lower.asReal() <= upper.asReal());
}

} // namespace

void raiseWhere(const Emitter& emit, const Symbol& failed, const Symbol& message)
{
    if (knownInteger(failed) == 0)
        return;
    std::vector<Operand> inputs{failed.isConstant() ? none : Operand(failed)};
    inputs.insert(inputs.end(), message.items.begin(), message.items.end());
    emit.append(op::Raise, inputs, {{"message", message.text}}, 0);
}

Symbol requiredWithin(const Emitter& emit, const Symbol& x, const Operand& low, const Operand& high,
                      const std::string& what)
{
    if (isKnownInOrder(low.symbol(), x) && isKnownInOrder(x, high.symbol()))
        return x;
    // An error gives the node's name, which so says whose operand is at fault.
    const std::string& origin = emit.builder().provenance().sourceOp;
    emit.append(op::RequireRange, {x, low, high}, {{"what", what}}, 0)
        ->setName("check_" + origin.substr(origin.rfind(':') + 1));
    return x;
}

Symbol checked(Symbol result)
{
    result.value->node()->setAttribute(checkedAttribute, std::int64_t{1});
    return result;
}

void checkInPlace(const Symbol& target, const Symbol& result)
{
    Node& node = *result.value->node();
    const Operator* definition = findOperator(node.op());
    const auto position = std::ranges::find(node.inputs(), target.value);
    if (!definition || position == node.inputs().end() ||
        std::ranges::count(definition->attributes, inPlaceAttribute, &AttributeSpec::name) == 0)
        return;
    const auto mayEnlarge = [&](const Value* input) {
        return input != target.value && !input->isNone() && (!input->literal() || input->literal()->rank() > 0);
    };
    const bool mayTurnFloat =
        !isFloat(target.dtype.value_or(DType::Int64)) && isFloat(result.dtype.value_or(DType::Float32));
    if (mayTurnFloat || std::ranges::any_of(node.inputs(), mayEnlarge))
        node.setAttribute(inPlaceAttribute, std::int64_t{position - node.inputs().begin()});
}

} // namespace backstep::aten
