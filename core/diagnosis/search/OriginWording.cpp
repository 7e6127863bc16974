#include "core/diagnosis/search/OriginWording.h"

#include "core/diagnosis/Wording.h"
#include "core/primitives/Routine.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep {
namespace {

using wording::number;

bool roundsToHalf(Primitive primitive)
{
    return primitive == Primitive::RoundFloat16 || primitive == Primitive::RoundBFloat16;
}

std::string quoteAtEvent(Autopsy& autopsy, int instruction)
{
    return wording::onlyElement(autopsy.elementOf({autopsy.trace(), instruction}));
}

std::string formulaOfEvent(Autopsy& autopsy)
{
    const prim::Instruction& instruction = autopsy.trace()[autopsy.event().instruction];
    const Primitive primitive = instruction.primitive;
    std::vector<std::string> operands;
    for (int position = 0; position < countOf(autopsy.event().operands); ++position) {
        const std::string text = quoteAtEvent(autopsy, instruction.operands[position]);
        operands.push_back(isComplex(instruction.dtype) && instruction.operands.size() > 1 ? '(' + text + ')' : text);
    }
    const auto infix = [&](std::string_view sign) { return fmt::format("{}", fmt::join(operands, sign)); };
    switch (primitive) {
    case Primitive::Add: return infix(" + ");
    case Primitive::Sub: return infix(" - ");
    case Primitive::Mul: return infix(" * ");
    case Primitive::Div: return infix(" / ");
    case Primitive::Constant: return "a constant of the operator";
    case Primitive::Library: return std::string(instruction.routine->name());
    case Primitive::MatMul: return "a sum of products";
    case Primitive::ReduceProduct: return "a product";
    default: return isElementwise(primitive) ? fmt::format("{}({})", primitiveName(primitive), infix(", ")) : "a sum";
    }
}

/// Whether one index names the element in the node's operands, its result, and the offending primitive.
bool isElementForElement(Autopsy& autopsy)
{
    for (int id = autopsy.traced().first; id < autopsy.traced().end; ++id) {
        const Primitive primitive = autopsy.trace()[id].primitive;
        if (!isElementwise(primitive) && primitive != Primitive::Constant && primitive != Primitive::Broadcast &&
            primitive != Primitive::Custom && primitive != Primitive::Detach)
            return false;
    }
    return autopsy.trace()[autopsy.event().instruction].sizes == autopsy.traced().outputs.front().sizes();
}

std::string causeOfEvent(Autopsy& autopsy)
{
    const Autopsy::Event& event = autopsy.event();
    const prim::Instruction& instruction = autopsy.trace()[event.instruction];
    const std::string where = wording::atElement(event.element, instruction.sizes);
    const std::string made =
        roundsToHalf(instruction.primitive)
            ? fmt::format("the {} is {}, which overflows {}, whose largest number is {}",
                          event.instruction >= autopsy.traced().end ? "gradient" : "result",
                          number(event.operands.front()), dtypeName(instruction.dtype),
                          number(traitsOf(instruction.dtype).largest))
            : fmt::format("{} gives {}", formulaOfEvent(autopsy), quoteAtEvent(autopsy, event.instruction));
    if (!isElementForElement(autopsy))
        return fmt::format("Inside {}{}, {}.", autopsy.visit().node->node->op(), where, made);

    const auto quote = [&](prim::Expr operand) { return quoteAtEvent(autopsy, operand.id()); };
    std::vector<std::string> operands;
    for (const prim::Expr input : autopsy.traced().inputs) {
        if (input.defined() && input.rank() <= countOf(instruction.sizes))
            operands.push_back(quote(input));
    }
    const std::string incoming =
        autopsy.incoming().defined() ? ", and the incoming gradient is " + quote(autopsy.incoming()) : "";
    return fmt::format("Its operand{}{} {} {}{}: {}.", operands.size() == 1 ? "" : "s", where,
                       operands.size() == 1 ? "is" : "are", fmt::join(operands, " and "), incoming, made);
}

std::string mechanismOfEvent(Autopsy& autopsy)
{
    const Autopsy::Event& event = autopsy.event();
    const prim::Instruction& instruction = autopsy.trace()[event.instruction];
    const Primitive primitive = instruction.primitive;
    const bool isBackward = autopsy.visit().isOfGradient();
    if (primitive == Primitive::RoundFloat16)
        return isBackward ? "float16_gradient_overflow" : "float16_overflow";
    if (autopsy.incoming().defined() && std::isnan(event.result) && isElementForElement(autopsy) &&
        autopsy.at(autopsy.incoming()) == 0)
        return "masked_result";
    const Operator& definition = definitionOf(*autopsy.visit().node->node);
    if (definition.kind == OperatorKind::Selection && primitive == Primitive::Constant)
        return "index_out_of_range";
    const Domain domain = definition.domain;
    if (domain == Domain::PowerBase && primitive == Primitive::Log)
        return "exponent_gradient";
    if (event.readsInfinity)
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

/// For an operator that has explained itself. The primitive inside it, such as a division, would mislead the advice.
std::string_view mechanismOfOperator(const Node& node)
{
    if (node.op() == "svd" || node.op() == "eigh")
        return "equal_values";
    if (node.op() == "ctc_loss")
        return "impossible_alignment";
    return definitionOf(node).family == "linear algebra" ? "no_solution" : "";
}

} // namespace

void describeOrigin(const Graph& graph, Autopsy& autopsy, Finding& finding)
{
    const Autopsy::Event& event = autopsy.event();
    finding.mechanism = mechanismOfEvent(autopsy);
    finding.element = autopsy.spoiledElement();
    finding.title = fmt::format("{} born in {}, {}", number(event.result), autopsy.visit().node->node->op(),
                                wording::moment(placeOf(graph, finding.position)));
    finding.cause = autopsy.ownExplanation();
    if (finding.cause.empty())
        finding.cause = causeOfEvent(autopsy);
    else if (const std::string_view own = mechanismOfOperator(*autopsy.visit().node->node); !own.empty())
        finding.mechanism = own;
    const prim::Instruction& instruction = autopsy.trace()[event.instruction];
    finding.evidence = {{"elements", event.count},
                        {"of_elements", elementCount(instruction.sizes)},
                        {"primitive", std::string(primitiveName(instruction.primitive))},
                        {"operands", event.operands},
                        {"result", event.result}};
}

} // namespace backstep
