#include "core/diagnosis/Wording.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::wording {
namespace {

constexpr std::string_view positive = "Clamp the operand to a small positive number, or add an epsilon to it.";

/// Empty where the primitive's advice is good enough.
std::string_view adviceForDomain(Domain domain, Pass pass)
{
    const bool isForward = pass == Pass::Forward;
    switch (domain) {
    case Domain::NonNegative:
        return isForward ? "Clamp the operand at 0, or find why it is negative."
                         : "The slope of a square root is infinite at 0. Add an epsilon under it: sqrt(x + 1e-12).";
    case Domain::PowerBase:
        return isForward ? "A negative base needs a whole exponent, and 0 a non-negative one. Clamp the base."
                         : "A power below 1 has an infinite slope at 0. Add an epsilon to the base.";
    case Domain::AboveOne:
        return isForward ? "Clamp the operand to at least 1."
                         : "The slope is infinite at 1. Clamp the operand to just above it.";
    case Domain::Positive: return positive;
    case Domain::InsideUnit: return "Clamp the operand to just inside -1 and 1, such as to ±(1 - 1e-6).";
    case Domain::Scores:
        return "Keep at least one element of every row unmasked, or mask with a large finite number such as -1e9.";
    default: return {};
    }
}

std::string_view adviceForPrimitive(Primitive primitive, const Autopsy::Event& event)
{
    if (std::ranges::any_of(event.operands, [](double operand) { return std::isinf(operand); }))
        return "Select with where instead of computing with Inf, or use a large finite number.";
    switch (primitive) {
    case Primitive::Exp:
    case Primitive::Expm1: return "Subtract the maximum before the exponential, or work with logarithms.";
    case Primitive::Log:
    case Primitive::Log1p:
    case Primitive::Sqrt: return positive;
    case Primitive::Div:
    case Primitive::Rem:
        if (std::abs(event.operands.back()) < 1)
            return "Add an epsilon to the divisor, or clamp it away from 0.";
        [[fallthrough]];
    default: return "The numbers have outgrown the type. Find where they start to grow, and scale or clip them there.";
    }
}

bool roundsToHalf(Primitive primitive)
{
    return primitive == Primitive::RoundFloat16 || primitive == Primitive::RoundBFloat16;
}

std::string adviceForHalfOverflow(DType dtype, Pass pass)
{
    if (dtype == DType::BFloat16)
        return "The numbers have outgrown the type. Find where they start to grow, and scale or clip them there.";
    return fmt::format("{}, cast this part of the model to float32, or use bfloat16, which has the range of float32.",
                       pass == Pass::Forward ? "Scale or clip the values before it"
                                             : "Lower the loss scale, clip the gradient");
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

std::string remedy(const Replay& replay, const Autopsy::Event& event, Pass pass)
{
    if (const prim::Instruction& instruction = replay.trace[event.instruction]; roundsToHalf(instruction.primitive))
        return adviceForHalfOverflow(instruction.dtype, pass);
    const Domain domain = definitionOf(*replay.node.node).domain;
    const Primitive primitive = replay.trace[event.instruction].primitive;
    const bool isPower = domain == Domain::PowerBase;
    if (isPower && primitive == Primitive::Log)
        return "An exponent has a gradient only at a positive base. Clamp the base, or freeze the exponent.";
    const bool isOverflow = std::isinf(event.result) && std::ranges::count(event.operands, 0.0) == 0;
    std::string text(adviceForPrimitive(primitive, event));
    if (const std::string_view known = adviceForDomain(domain, pass); !known.empty() && !(isPower && isOverflow))
        text = known;
    const bool isMaskedLater = replay.incoming.defined() && std::isnan(event.result) &&
                               isElementForElement(replay, replay.trace[event.instruction].sizes) &&
                               elementAt(replay.autopsy.result(replay.incoming.id()), event.element) == 0;
    if (isMaskedLater)
        text += " Masking the result is not enough, as a gradient of 0 still passes through: mask the operand too.";
    return text;
}

} // namespace backstep::wording
