#include "core/diagnosis/remedies/Remedies.h"

#include "core/ops/Operator.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"

#include <fmt/core.h>

#include <cmath>

namespace backstep {
namespace {

/// The numbers that a guard can use in one dtype.
struct Margins {
    double tinyOperand = 1e-12;
    /// The slope of a quotient needs its square.
    double tinyDivisor = 1e-8;
    /// The dtype can tell this much from 1.
    double edge = 1e-6;
    /// This leaves room to add many of the results.
    double largestExponent = 80;
    double lowestScore = -1e9;

    static Margins of(DType dtype)
    {
        switch (dtype) {
        case DType::Float16: return {1e-4, 1e-2, traitsOf(dtype).epsilon, 7, -1e4};
        case DType::BFloat16: return {.edge = traitsOf(dtype).epsilon};
        case DType::Float64: return {.largestExponent = 700};
        default: return {};
        }
    }
};

/// "1e-8"
std::string spellPowerOfTen(double number)
{
    return fmt::format("{}1e{}", number < 0 ? "-" : "", std::lround(std::log10(std::abs(number))));
}

/// Builds, just before a node, what it is to read in place of an operand.
using Guard = std::function<Value*(Draft&, Node& node, Value* operand)>;

Edit guarding(const Node& node, int position, std::string label, Guard guard)
{
    return {std::move(label), [id = node.id(), position, guard = std::move(guard)](Draft& draft) {
                Node& guarded = draft.node(id);
                Value* safe = guard(draft, guarded, guarded.input(position));
                guarded.replaceInput(position, safe);
                restoreOrder(*guarded.block());
                return createdNode(*safe->node());
            }};
}

/// A float32 scalar takes the type of any float that it meets.
Value* scalarBefore(Node& node, double number)
{
    return insertConstant(node, Tensor::scalar(static_cast<float>(number)));
}

Value* clipBefore(Node& node, Value* operand, std::optional<double> low, std::optional<double> high)
{
    const auto bound = [&](std::optional<double> limit) {
        return limit ? scalarBefore(node, *limit) : node.graph()->none();
    };
    return insertNode(node, "clip", {operand, bound(low), bound(high)});
}

Edit clamping(const Node& node, std::string_view range, std::optional<double> low, std::optional<double> high = {})
{
    return guarding(node, 0, fmt::format("Clamp the operand of {} to {}", node.op(), range),
                    [=](Draft&, Node& guarded, Value* operand) { return clipBefore(guarded, operand, low, high); });
}

Edit clampingBelow(const Node& node, double low)
{
    return clamping(node, "at least " + spellPowerOfTen(low), low);
}

Edit addingEpsilon(const Node& node, double epsilon)
{
    return guarding(node, 0, fmt::format("Add {} to the operand of {}", spellPowerOfTen(epsilon), node.op()),
                    [epsilon](Draft&, Node& guarded, Value* operand) {
                        return insertNode(guarded, "add", {operand, scalarBefore(guarded, epsilon)});
                    });
}

Edit keepingFromZero(const Node& node, int position, double least)
{
    return guarding(node, position, fmt::format("Keep the divisor at least {} from 0", spellPowerOfTen(least)),
                    [least](Draft&, Node& guarded, Value* divisor) {
                        return insertNode(guarded, "where",
                                          {insertNode(guarded, "less", {divisor, scalarBefore(guarded, 0)}),
                                           clipBefore(guarded, divisor, {}, -least),
                                           clipBefore(guarded, divisor, least, {})});
                    });
}

Edit cappingExponent(const Node& node, double limit)
{
    return guarding(node, 0, fmt::format("Clamp the operand of {} short of overflow", node.op()),
                    [limit](Draft&, Node& guarded, Value* operand) { return clipBefore(guarded, operand, {}, limit); });
}

/// The `where` of the same block that all of a node's result goes through, element for element.
std::optional<Use> findMask(const Node& node)
{
    for (const Node* current = &node; current->outputs().size() == 1 && current->output()->uses().size() == 1;) {
        const Use use = current->output()->uses().front();
        if (use.user->block() != node.block())
            break;
        if (use.user->op() == "where" && use.position > 0)
            return use;
        if (!definitionOf(*use.user).isElementwise || use.user->op() == "where")
            break;
        current = use.user;
    }
    return std::nullopt;
}

/// The position of the operand that a node's domain concerns.
int restrictedOperand(const Node& node)
{
    return definitionOf(node).domain == Domain::Divisor ? countOf(node.inputs()) - 1 : 0;
}

/// A number well inside the domain, if single elements decide it.
std::optional<double> harmlessOperand(Domain domain)
{
    switch (domain) {
    case Domain::Any:
    case Domain::Scores: return std::nullopt;
    case Domain::AboveMinusOne:
    case Domain::InsideUnit:
    case Domain::Exponent: return 0;
    case Domain::AboveOne: return 2;
    default: return 1;
    }
}

/// The "double where": elements whose result is dropped are computed from a harmless operand, which changes no result.
std::optional<Edit> maskingOperand(const Node& node)
{
    const std::optional<double> harmless = harmlessOperand(definitionOf(node).domain);
    const std::optional<Use> mask = findMask(node);
    if (!harmless || !mask)
        return std::nullopt;
    const auto guard = [harmless, where = mask->user->id(), isFirst = mask->position == 1](Draft& draft, Node& guarded,
                                                                                           Value* operand) {
        Value* other = scalarBefore(guarded, *harmless);
        return insertNode(guarded, "where",
                          {draft.node(where).input(0), isFirst ? operand : other, isFirst ? other : operand});
    };
    return guarding(node, restrictedOperand(node), fmt::format("Mask the operand of {} too", node.op()), guard);
}

std::vector<Edit> remediesForPower(const Node& node, Pass pass, const Margins& margins)
{
    const std::optional<Stored>& stored = node.input(1)->stored();
    const Tensor* known = stored ? &stored->tensor : node.input(1)->literal();
    const std::optional<double> exponent = known && known->count() == 1 ? std::optional(known->item()) : std::nullopt;
    // A whole exponent is at home with negative bases, which a clamp would spoil.
    if (exponent && *exponent == std::round(*exponent))
        return *exponent < 0 ? std::vector{keepingFromZero(node, 0, margins.tinyDivisor)} : std::vector<Edit>();
    if (pass == Pass::Backward)
        return {addingEpsilon(node, margins.tinyOperand)};
    return {clampingBelow(node, margins.tinyOperand)};
}

std::vector<Edit> remediesForDomain(const Node& node, Pass pass, const Margins& margins)
{
    switch (definitionOf(node).domain) {
    case Domain::NonNegative:
        if (pass == Pass::Backward)
            return {addingEpsilon(node, margins.tinyOperand), clampingBelow(node, margins.tinyOperand)};
        [[fallthrough]];
    case Domain::Positive: return {clampingBelow(node, margins.tinyOperand)};
    case Domain::PowerBase: return remediesForPower(node, pass, margins);
    case Domain::AboveMinusOne: return {clamping(node, "just above -1", margins.edge - 1)};
    case Domain::AboveOne: return {clamping(node, "just above 1", 1 + margins.edge)};
    case Domain::InsideUnit: return {clamping(node, "just inside -1 and 1", margins.edge - 1, 1 - margins.edge)};
    case Domain::Divisor: return {keepingFromZero(node, restrictedOperand(node), margins.tinyDivisor)};
    case Domain::Exponent: return {cappingExponent(node, margins.largestExponent)};
    case Domain::Scores: return {clampingBelow(node, margins.lowestScore)};
    case Domain::Any: break;
    }
    return {};
}

std::vector<Edit> remediesForNonFinite(const Node& node, Pass pass, const Margins& margins)
{
    std::vector<Edit> remedies = remediesForDomain(node, pass, margins);
    if (std::optional<Edit> masking = pass == Pass::Backward ? maskingOperand(node) : std::nullopt)
        remedies.insert(remedies.begin(), std::move(*masking));
    return remedies;
}

Edit boundingTrips(const Node& loop, std::int64_t trips)
{
    return {fmt::format("Stop the loop after {} trips", trips), [id = loop.id(), trips](Draft& draft) {
                Node& bounded = draft.node(id);
                Value* isWithin = &addTripLimit(bounded, trips);
                Node& end = *bounded.blocks()[0]->returnNode();
                end.replaceInput(0, insertNode(end, "and", {end.input(0), isWithin}));
                return Created{{id}};
            }};
}

/// f(x) + (x - detach(x)) has the bits of f(x) and the slope of x.
Edit passingStraightThrough(const Value& operand, const Value& result)
{
    return {"Pass the gradient straight through", [from = operand.id(), to = result.id()](Draft& draft) {
                Value* x = &draft.value(from);
                Value& rounded = draft.value(to);
                Node& end = *rounded.node()->block()->returnNode();
                Value* zero = insertNode(end, "sub", {x, insertNode(end, "detach", {x})});
                Value* sum = insertNode(end, "add", {&rounded, zero});
                supersede(rounded, *sum);
                return createdNode(*sum->node());
            }};
}

/// The floats that a cast to integers is turned back into, if nothing else reads it.
const Value* castBackToFloat(const Node& cast)
{
    const std::vector<Use>& uses = cast.output()->uses();
    if (cast.op() != "cast" || uses.size() != 1 || uses[0].user->op() != "cast")
        return nullptr;
    return isFloat(givenDType(*uses[0].user, "to").value_or(DType::Bool)) ? uses[0].user->output() : nullptr;
}

std::vector<Edit> remediesForCut(const Node& cut, const Value* parameter)
{
    std::vector<Edit> remedies;
    if (cut.op() == "detach")
        remedies.push_back(edits::sequence("Remove the detach", {edits::removeAndHeal({cut.id()})}));
    else if (definitionOf(cut).isStepwise && definitionOf(cut).isElementwise && cut.inputs().size() == 1)
        remedies.push_back(passingStraightThrough(*cut.input(0), *cut.output()));
    else if (const Value* result = castBackToFloat(cut))
        remedies.push_back(passingStraightThrough(*cut.input(0), *result));
    if (parameter && !parameter->isFrozen())
        remedies.push_back(edits::sequence("Freeze the parameter", {edits::setFrozen(parameter->id(), true)}));
    return remedies;
}

DType resultTypeOf(const Node& node, ArrayRef<Type> types)
{
    const bool isKnown = !node.outputs().empty() && node.output(0)->id() < countOf(types);
    return isKnown ? types[node.output(0)->id()].dtype.value_or(DType::Float32) : DType::Float32;
}

} // namespace

std::vector<Edit> remediesFor(const Graph& graph, const Finding& finding, ArrayRef<Type> types)
{
    constexpr std::int64_t mostTrips = 1000;
    const Node* node = finding.node ? graph.node(*finding.node) : nullptr;
    if (!node)
        return {};
    if (finding.kind == Finding::Kind::NonFinite)
        return remediesForNonFinite(*node, finding.position.localPass(), Margins::of(resultTypeOf(*node, types)));
    if (finding.kind == Finding::Kind::Disconnected)
        return remediesForCut(*node, finding.value ? graph.value(*finding.value) : nullptr);
    if (finding.kind == Finding::Kind::Runaway && node->op() == op::While)
        return {boundingTrips(*node, std::clamp<std::int64_t>(finding.position.levels.back().trip - 1, 1, mostTrips))};
    return {};
}

} // namespace backstep
