#include "core/diagnosis/causes/Reasoning.h"

#include "core/debug/report/Report.h"
#include "core/diagnosis/Wording.h"

#include <fmt/format.h>

#include <cmath>

namespace backstep::causes {
namespace {

using enum Question;
using wording::number;

constexpr double largestEpsilon = 1e-3;
/// A difference of up to this many rounding errors of its operands says nothing about their true difference.
constexpr double roundingErrors = 64;
/// Numbers up to this size are ordinary, and need no explanation.
constexpr double ordinarySize = 30;

template <typename Test>
const Operand* findOperand(const Step& step, Test test)
{
    const auto found = std::ranges::find_if(step.operands, test);
    return found == step.operands.end() ? nullptr : &*found;
}

const Operand* largestOperand(const Step& step)
{
    const auto found = std::ranges::max_element(step.operands, {}, [](const Operand& operand) {
        return operand.isLiteral() ? 0 : std::abs(operand.furthestFromZero().number());
    });
    return found == step.operands.end() ? nullptr : &*found;
}

const Operand* infiniteOperand(const Step& step)
{
    return findOperand(step, [](const Operand& operand) { return std::isinf(operand.furthestFromZero().number()); });
}

Answer follow(Question question, const Sample& sample)
{
    return {.lead = Lead{question, sample}};
}

/// "y[2] is 0", and then `how`.
Answer say(const Step& step, std::string_view how, std::string mechanism = {}, std::optional<Lead> lead = {})
{
    return {step.result.statement() + std::string(how), std::move(mechanism), std::move(lead)};
}

Answer nameOperator(const Step& step)
{
    return say(step, ", the result of " + step.node->op());
}

std::string quote(const Operand& operand)
{
    const std::string size = number(operand.furthestFromZero().number());
    return operand.isLiteral() ? size : fmt::format("{} ({})", operand.name, size);
}

std::string_view typeOf(const Step& step)
{
    return dtypeName(step.result.tensor.dtype());
}

/// The node that computes a value, looking through views.
const Node& computerOf(const Value& value)
{
    const Node& node = *value.node();
    const bool isView = definitionOf(node).kind == OperatorKind::View && node.input(0)->node();
    return isView ? computerOf(*node.input(0)) : node;
}

bool isSquare(const Node& node)
{
    return node.op() == "pow" || (node.op() == "mul" && node.input(0) == node.input(1));
}

/// For a difference that is 0, or negative, or all rounding error.
Answer explainDifference(const Step& step, const Operand& left, const Operand& right)
{
    const std::string terms = fmt::format("{} {} {}", quote(left), step.is({"sub"}) ? "-" : "+", quote(right));
    const double rounding = traitsOf(step.result.tensor.dtype()).epsilon * std::abs(left.least.number());
    if (std::abs(step.result.number()) > roundingErrors * rounding)
        return say(step, ": " + terms);
    const Node& subtracted = computerOf(*right.least.value);
    if (!left.isLiteral() && isSquare(subtracted) && computerOf(*left.least.value).op().starts_with("reduce_"))
        return say(step, fmt::format(": a variance, {}, has cancelled to rounding noise in {}", terms, typeOf(step)),
                   "cancelled_variance");
    if (step.result.number() != 0)
        return say(step, fmt::format(": {} leaves only the rounding noise of {}", terms, typeOf(step)), "cancellation");
    if (subtracted.op() == "reduce_mean")
        return {left.least.statement() + ", and so equal to its mean", "constant_row"};
    return say(step, ": " + terms, "equal_operands");
}

/// A `where` that has chosen a fixed number is explained by its condition.
std::optional<Answer> explainChoice(const Step& step)
{
    if (!step.condition || step.operands.empty())
        return {};
    const Node& chosen = computerOf(*step.operands.front().least.value);
    if (chosen.op() != op::Constant && definitionOf(chosen).kind != OperatorKind::Generator)
        return {};
    return say(step, ", filled in under the mask " + step.condition->least.value->name(), {},
               Lead{Whence, step.condition->least});
}

/// An epsilon that is added to 0, or is its floor.
std::optional<Answer> explainEpsilon(const Step& step)
{
    const Operand* epsilon = findOperand(step, [](const Operand& operand) {
        return operand.isLiteral() && operand.least.number() >= 0 && operand.least.number() < largestEpsilon;
    });
    const Operand* other = findOperand(step, [](const Operand& operand) { return !operand.isLiteral(); });
    if (!step.is({"add", "max", "clip"}) || !epsilon || !other || !other->isAll(0))
        return {};
    const double size = epsilon->least.number();
    if (step.result.number() != 0)
        return say(step, ", no more than its epsilon", {}, Lead{WhyZero, other->least});
    if (size > 0)
        return say(step, fmt::format(": its epsilon of {} is 0 in {}", number(size), typeOf(step)), "lost_epsilon");
    // An exporter has already rounded the epsilon.
    if (step.is({"add"}) && step.result.tensor.dtype() == DType::Float16)
        return say(step, ": its epsilon is 0, as every number below 3e-08 is in float16", "lost_epsilon");
    return {};
}

Answer explainUnderflow(const Step& step, const Operand& operand)
{
    const double least = operand.least.number();
    if (definitionOf(*step.node).domain == Domain::Scores)
        return say(step,
                   fmt::format(": the scores in {} are {} apart, so {} underflows {}", operand.name,
                               number(operand.greatest.number() - least), step.node->op(), typeOf(step)),
                   "underflow");
    if (step.is({"exp", "sigmoid", "softplus"}))
        return say(step, fmt::format(": {}({}) underflows {}", step.node->op(), number(least), typeOf(step)),
                   "underflow");
    const Operand* tiny = findOperand(
        step, [](const Operand& each) { return std::abs(each.furthestFromZero().number()) < largestEpsilon; });
    if (!tiny)
        return nameOperator(step);
    return say(step, fmt::format(": {} of {} underflows {}", step.node->op(), quote(*tiny), typeOf(step)), "underflow");
}

Answer followZeros(const Step& step, const Operand& zeros)
{
    const Lead lead{WhyZero, zeros.least};
    const OperatorKind kind = definitionOf(*step.node).kind;
    if (kind == OperatorKind::Product)
        return say(step, ", a product with " + zeros.name, {}, lead);
    if (kind != OperatorKind::Reduction)
        return {.lead = lead};
    const std::string_view name = step.is({"reduce_sum"})    ? "sum"
                                  : step.is({"reduce_mean"}) ? "mean"
                                  : step.is({"reduce_l1", "reduce_l2", "vector_norm"})
                                      ? "norm"
                                      : std::string_view(step.node->op());
    return say(step, fmt::format(", the {} of {}", name, zeros.name), {}, lead);
}

Answer explainTest(const Step& step)
{
    const auto agrees = [&](const Operand& operand) { return operand.isAll(step.result.number()); };
    if (const Operand* cause = step.is({"not"}) ? &step.operands.front() : findOperand(step, agrees);
        cause && cause->least.tensor.dtype() == DType::Bool)
        return follow(Whence, cause->least);
    if (step.operands.size() != 2)
        return nameOperator(step);
    const Operand* given = findOperand(step, [](const Operand& operand) {
        const Node& source = computerOf(*operand.least.value);
        return &source == source.graph()->root()->paramNode();
    });
    return say(step,
               fmt::format(": {} of {} and {}", step.node->op(), quote(step.operands[0]), quote(step.operands[1])), {},
               given ? std::optional(Lead{Whence, given->least}) : std::nullopt);
}

Answer whyZero(const Step& step)
{
    if (step.result.tensor.dtype() == DType::Bool) {
        Answer test = explainTest(step);
        test.mechanism = "empty_selection";
        return test;
    }
    if (std::optional<Answer> epsilon = explainEpsilon(step))
        return *epsilon;
    const Operand* first = step.operandAt(0);
    const Operand* second = step.operandAt(1);
    if (first && first->least.number() < 0 && step.is({"relu", "clip", "max", "thresholded_relu", "hard_sigmoid"}))
        return say(step, fmt::format(": {} is flat at {}", step.node->op(), quote(*first)), "flat_activation");
    if (first && second && step.is({"sub", "add"}) && !first->isAll(0)) {
        if (step.is({"sub"}) && first->isAll(1) && second->isAll(1))
            return follow(WhyOne, (first->isLiteral() ? second : first)->least);
        return explainDifference(step, *first, *second);
    }
    // A bias or a divisor of 0 does not make a result 0.
    const int factorCount = step.is({"div"}) ? 1 : 2;
    if (const Operand* zeros = findOperand(step, [&](const Operand& operand) {
            return operand.input < factorCount && operand.isAll(0) && !operand.isLiteral();
        }))
        return followZeros(step, *zeros);
    if (const Operand* infinite = infiniteOperand(step))
        return say(step, fmt::format(", from {} of {}", step.node->op(), quote(*infinite)), {},
                   Lead{WhyInfinite, infinite->furthestFromZero()});
    return step.result.number() == 0 ? explainUnderflow(step, step.operands.front()) : nameOperator(step);
}

Answer whyNegative(const Step& step)
{
    if (step.is({"sub"}) && step.operands.size() == 2)
        return explainDifference(step, step.operands[0], step.operands[1]);
    const Operator& definition = definitionOf(*step.node);
    const Operand* negative = findOperand(step, [](const Operand& operand) { return operand.least.number() < 0; });
    if (negative && (definition.kind == OperatorKind::Arithmetic || definition.kind == OperatorKind::Reduction))
        return follow(WhyNegative, negative->least);
    return say(step, fmt::format(", the result of {}, which may have either sign", step.node->op()), "free_sign");
}

Answer whyLarge(const Step& step)
{
    const Operand* divisor = step.is({"div"}) ? step.operandAt(1) : nullptr;
    if (divisor && !divisor->isLiteral() && std::abs(divisor->least.number()) < largestEpsilon)
        return say(step, ", divided by " + quote(*divisor), {}, Lead{WhyZero, divisor->least});
    const Operand& largest = *largestOperand(step);
    const Lead lead{WhyLarge, largest.furthestFromZero()};
    const double size = std::abs(lead.sample.number());
    if (size >= std::abs(step.result.number()) / 4)
        return {.lead = lead};
    std::vector<std::string> operands;
    for (const Operand& operand : step.operands) {
        operands.push_back(operand.count == 1 ? quote(operand)
                                              : fmt::format("{} (up to {})", operand.name,
                                                            number(std::abs(operand.furthestFromZero().number()))));
    }
    return say(step, fmt::format(", from {} of {}", step.node->op(), fmt::join(operands, " and ")), {},
               size > ordinarySize ? std::optional(lead) : std::nullopt);
}

Answer whyInfinite(const Step& step)
{
    if (const Operand* infinite = infiniteOperand(step))
        return follow(WhyInfinite, infinite->furthestFromZero());
    if (const Operand* zero = findOperand(step, [](const Operand& operand) { return operand.isAll(0); }))
        return say(step, fmt::format(", from {} of {}", step.node->op(), quote(*zero)), {}, Lead{WhyZero, zero->least});
    return nameOperator(step);
}

Answer whyOne(const Step& step)
{
    const Operand& operand = step.operands.front();
    if (step.is({"sigmoid", "tanh", "softmax", "erf"}))
        return say(step, fmt::format(", to which {} of {} rounds in {}", step.node->op(), quote(operand), typeOf(step)),
                   "saturation");
    if (std::abs(operand.furthestFromZero().number()) == 1 || step.is({"div", "reduce_prod"}))
        return follow(WhyOne, operand.furthestFromZero());
    return nameOperator(step);
}

Answer whence(const Step& step)
{
    if (definitionOf(*step.node).kind == OperatorKind::Test)
        return explainTest(step);
    const double excess = std::abs(step.result.number()) - 1;
    const DType dtype = step.result.tensor.dtype();
    if (excess <= 0 || excess > roundingErrors * traitsOf(dtype).epsilon)
        return nameOperator(step);
    return say(step,
               fmt::format(" but for the rounding of {}, which makes it {}", step.node->op(),
                           formatNumber(step.result.number(), dtype)),
               "rounded_past_one");
}

/// Whether the node only hands on one element: a view, a cast that loses nothing, the root of 0.
bool passesOn(const Step& step)
{
    return step.operands.size() == 1 && step.operands.front().count == 1 &&
           step.operands.front().isAll(step.result.number());
}

/// For a node that reads no element.
Answer explainEmptiness(Question question, const Step& step)
{
    const OperatorKind kind = definitionOf(*step.node).kind;
    if (kind == OperatorKind::Reduction)
        return {fmt::format("{} has no elements", step.node->input(0)->name()), "empty_selection"};
    if (kind == OperatorKind::Measure && question == WhyOne)
        return {fmt::format("{} holds a single sample, so n - 1 is 0", step.node->input(0)->name()), "single_sample"};
    return nameOperator(step);
}

} // namespace

Answer blameOperand(const Step& step)
{
    if (step.operands.empty())
        return explainEmptiness(Whence, step);
    const Domain domain = definitionOf(*step.node).domain;
    if (const Operand* infinite = infiniteOperand(step)) {
        const bool isAllMasked = domain == Domain::Scores && infinite->isAll(-std::numeric_limits<double>::infinity());
        return {.mechanism = isAllMasked ? "all_masked" : "", .lead = Lead{WhyInfinite, infinite->furthestFromZero()}};
    }
    const Sample& sample = (domain == Domain::Divisor ? step.operands.back() : step.operands.front()).least;
    switch (domain) {
    case Domain::AboveMinusOne:
    case Domain::AboveOne:
    case Domain::InsideUnit: return follow(std::abs(sample.number()) == 1 ? WhyOne : Whence, sample);
    case Domain::NonNegative:
    case Domain::Positive:
    case Domain::PowerBase:
        if (sample.number() < 0 && std::isnan(step.result.number()))
            return follow(WhyNegative, sample);
        [[fallthrough]];
    case Domain::Divisor:
        if (std::abs(sample.number()) < largestEpsilon)
            return follow(WhyZero, sample);
        break;
    default:
        if (step.operands.front().isAll(0))
            return follow(WhyZero, sample);
    }
    const Sample& largest = largestOperand(step)->furthestFromZero();
    return std::abs(largest.number()) > ordinarySize ? follow(WhyLarge, largest) : Answer();
}

Answer answer(Question question, const Step& step)
{
    if (std::optional<Answer> choice = explainChoice(step))
        return *choice;
    if (step.operands.empty())
        return explainEmptiness(question, step);
    if (passesOn(step))
        return follow(question, step.operands.front().least);
    switch (question) {
    case WhyZero: return whyZero(step);
    case WhyNegative: return whyNegative(step);
    case WhyLarge: return whyLarge(step);
    case WhyInfinite: return whyInfinite(step);
    case WhyOne: return whyOne(step);
    case Whence: break;
    }
    return whence(step);
}

Answer answerAtSource(Question question, const Sample& sample)
{
    const bool isParameter = sample.value->isParameter();
    const bool isInput = !isParameter && !sample.value->literal();
    Answer end{fmt::format("the {} {}",
                           isParameter ? "parameter"
                           : isInput   ? "input"
                                       : "constant",
                           sample.statement())};
    if (question == WhyNegative && (isParameter || isInput))
        end.mechanism = isParameter ? "negative_parameter" : "bad_input";
    else if (question == WhyZero && isInput)
        end.mechanism = isFloat(sample.tensor.dtype()) ? "zero_input" : "empty_selection";
    return end;
}

} // namespace backstep::causes
