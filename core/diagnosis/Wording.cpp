#include "core/diagnosis/Wording.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::wording {
namespace {

bool roundsToHalf(Primitive primitive)
{
    return primitive == Primitive::RoundFloat16 || primitive == Primitive::RoundBFloat16;
}

std::string formula(Primitive primitive, const Autopsy::Event& event)
{
    std::vector<std::string> operands;
    std::ranges::transform(event.operands, std::back_inserter(operands), number);
    const auto infix = [&](std::string_view sign) { return fmt::format("{}", fmt::join(operands, sign)); };
    switch (primitive) {
    case Primitive::Add: return infix(" + ");
    case Primitive::Sub: return infix(" - ");
    case Primitive::Mul: return infix(" * ");
    case Primitive::Div: return infix(" / ");
    case Primitive::MatMul: return "a sum of products";
    case Primitive::ReduceProduct: return "a product";
    default: return isElementwise(primitive) ? fmt::format("{}({})", primitiveName(primitive), infix(", ")) : "a sum";
    }
}

/// Whether one index names the element in the node's operands, its result, and the offending primitive.
bool isElementForElement(const Replay& replay, DimsRef sizes)
{
    for (int id = replay.traced.first; id < replay.traced.end; ++id) {
        const Primitive primitive = replay.trace[id].primitive;
        if (!isElementwise(primitive) && primitive != Primitive::Constant && primitive != Primitive::Broadcast &&
            primitive != Primitive::Custom && primitive != Primitive::Detach)
            return false;
    }
    return sizes.equals(replay.traced.outputs.front().sizes());
}

} // namespace

std::string number(double value)
{
    if (std::isfinite(value))
        return fmt::format("{:.6g}", value == 0 ? 0 : value);
    if (std::isnan(value))
        return "NaN";
    return value > 0 ? "Inf" : "-Inf";
}

std::string moment(const Place& place)
{
    std::string text = place.pass == Pass::Forward ? "forward" : "backward";
    for (const Place::Loop& loop : place.loops)
        text += fmt::format(", trip {} of {}", loop.trip, loop.node->name());
    return text;
}

std::string atElement(std::int64_t element, DimsRef sizes)
{
    return elementCount(sizes) == 1 ? "" : " at element " + formatDims(unravel(element, sizes));
}

std::string cause(const Replay& replay, const Autopsy::Event& event)
{
    const prim::Instruction& instruction = replay.trace[event.instruction];
    const std::string where = atElement(event.element, instruction.sizes);
    const std::string made =
        roundsToHalf(instruction.primitive)
            ? fmt::format("the {} is {}, which overflows {}, whose largest number is {}",
                          event.instruction >= replay.traced.end ? "gradient" : "result",
                          number(event.operands.front()), dtypeName(instruction.dtype),
                          number(traitsOf(instruction.dtype).largest))
            : fmt::format("{} gives {}", formula(instruction.primitive, event), number(event.result));
    if (!isElementForElement(replay, instruction.sizes))
        return fmt::format("Inside {}{}, {}.", replay.node.node->op(), where, made);

    const auto quote = [&](prim::Expr operand) {
        return number(elementAt(replay.autopsy.result(operand.id()).broadcastTo(instruction.sizes), event.element));
    };
    std::vector<std::string> operands;
    for (const prim::Expr input : replay.traced.inputs) {
        if (input.defined() && input.rank() <= countOf(instruction.sizes))
            operands.push_back(quote(input));
    }
    const std::string incoming =
        replay.incoming.defined() ? ", and the incoming gradient is " + quote(replay.incoming) : "";
    return fmt::format("Its operand{}{} {} {}{}: {}.", operands.size() == 1 ? "" : "s", where,
                       operands.size() == 1 ? "is" : "are", fmt::join(operands, " and "), incoming, made);
}

std::string mechanism(const Replay& replay, const Autopsy::Event& event, Pass pass)
{
    const prim::Instruction& instruction = replay.trace[event.instruction];
    const Primitive primitive = instruction.primitive;
    const bool isBackward = pass == Pass::Backward;
    if (primitive == Primitive::RoundFloat16)
        return isBackward ? "float16_gradient_overflow" : "float16_overflow";
    if (replay.incoming.defined() && std::isnan(event.result) && isElementForElement(replay, instruction.sizes) &&
        elementAt(replay.autopsy.result(replay.incoming.id()), event.element) == 0)
        return "masked_result";
    const Domain domain = definitionOf(*replay.node.node).domain;
    if (domain == Domain::PowerBase && primitive == Primitive::Log)
        return "exponent_gradient";
    if (std::ranges::any_of(event.operands, [](double operand) { return std::isinf(operand); }))
        return "infinite_operand";
    if (primitive == Primitive::Exp || primitive == Primitive::Expm1)
        return "exp_overflow";
    const bool readsZero = std::ranges::count(event.operands, 0.0) > 0;
    if (isBackward && readsZero && domain != Domain::Any && domain != Domain::Divisor && domain != Domain::Positive)
        return "infinite_slope";
    if ((primitive == Primitive::Div || primitive == Primitive::Rem) && event.operands.back() == 0)
        return "zero_divisor";
    if (std::isinf(event.result) && (primitive == Primitive::Log || primitive == Primitive::Log1p))
        return "log_of_zero";
    return std::isnan(event.result) || (readsZero && domain == Domain::PowerBase) ? "outside_domain" : "overflow";
}

} // namespace backstep::wording
