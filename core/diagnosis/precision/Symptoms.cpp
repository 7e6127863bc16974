#include "core/diagnosis/precision/Symptoms.h"

#include "core/diagnosis/reference/Discrepancy.h"
#include "core/jit/Plan.h"
#include "core/ops/MixedPrecision.h"
#include "core/runtime/program/NodeTrace.h"

#include <cmath>

namespace backstep {
namespace {

/// An error of a whole tensor from which it may spoil a result.
constexpr double evidentError = 0.03;

bool isSumOfTwo(const TwinStep& step)
{
    const std::string& op = step.subject().op();
    return step.pass() == Pass::Forward && (op == "add" || op == "sub") && step.operands.size() == 2 &&
           isRealFloat(step.results.front().own.dtype());
}

/// Whether the node only chooses by order, as a ReLU, a maximum or a rounding does. Near a tie it then chooses
/// otherwise in float64, and neither is wrong.
bool onlyChooses(const TwinStep& step)
{
    prim::Trace trace(Plan::evaluator(step.engine.device()));
    std::vector<prim::Expr> operands;
    for (const Tensor& argument : step.arguments)
        operands.push_back(argument.defined() ? trace.addArgument(argument, true) : prim::Expr());
    const prim::Expr key = trace.addArgument(Tensor::scalar<std::int64_t>(0));
    trace.beginNode();
    const NodeTrace traced(step.node, trace, operands, key);
    bool chooses = std::ranges::any_of(traced.outputs, [](prim::Expr x) { return !isFloat(x.dtype()); });
    for (int id = traced.first; id < traced.end; ++id) {
        using enum Primitive;
        const Primitive primitive = trace[id].primitive;
        if ((primitive >= Sqrt && primitive <= Erf) || primitive == Pow)
            return false;
        constexpr std::array choices{Abs, Floor, Ceil, Round, Rem, Max, Min, Less, LessEqual, ReduceMax, ReduceMin};
        chooses = chooses || (!trace[id].isConstant && std::ranges::count(choices, primitive) > 0 &&
                              isFloat(trace[trace[id].operands.front()].dtype));
    }
    return chooses;
}

/// Looks at one result of one step.
class Inspection {
public:
    /// A backward step also reads the values of the forward pass, which were off by `forwardError`.
    Inspection(const TwinStep& step, const Twins& result, double forwardError)
        : m_step(step), m_result(result), m_found(discrepancyOf(result.own, result.wide)), m_forwardError(forwardError)
    {
    }

    double error() const { return m_found.error; }

    std::vector<Symptom> symptoms()
    {
        if (m_found.overflows.count > 0 && !anyOperand([](const Discrepancy& d) { return d.overflows.count > 0; }))
            add(Loss::Overflow, m_found.overflows).isEvident = true;
        const bool underflowsMuch = m_found.underflowError >= evidentError;
        if (m_found.underflows.count > 0 &&
            (underflowsMuch || !anyOperand([](const Discrepancy& d) { return d.underflows.count > 0; })))
            add(Loss::Underflow, m_found.underflows).isEvident = underflowsMuch;
        if (m_step.pass() == Pass::Forward)
            lookForMerge();
        if (isSumOfTwo(m_step))
            lookAtTerms();
        if (magnifies())
            addMagnification();
        return std::move(m_symptoms);
    }

private:
    /// A weight's gradient that a loop is adding up is part of this node's work, and no operand.
    bool isGatheredOverTrips(const Twins& twins) const
    {
        return m_step.pass() == Pass::Backward &&
               enclosingLoops(*twins.value->node()->block()).size() < enclosingLoops(*m_step.subject().block()).size();
    }

    bool anyOperand(const std::function<bool(const Discrepancy&)>& holds)
    {
        if (m_operands.empty()) {
            for (const Twins& operand : m_step.operands) {
                const bool isExact = m_step.pass() == Pass::Forward && operand.value->stored();
                m_operands.push_back(
                    isExact || isGatheredOverTrips(operand) ? Discrepancy() : discrepancyOf(operand.own, operand.wide));
            }
        }
        return std::ranges::any_of(m_operands, holds);
    }

    Symptom& add(Loss loss, const Discrepancy::Subset& elements)
    {
        const Tensor own = m_result.own.asPairs();
        const Dims index = unravel(elements.worst, own.sizes());
        return m_symptoms.emplace_back(Symptom{.loss = loss,
                                               .node = &m_step.subject(),
                                               .element = {m_step.position, m_result.value->id(), m_step.pass(),
                                                           Dims(index.begin(), index.begin() + m_result.own.rank())},
                                               .dtype = own.dtype(),
                                               .own = own.at(index),
                                               .wide = m_result.wide.asPairs().at(index),
                                               .count = elements.count,
                                               .total = own.count(),
                                               .error = m_found.error});
    }

    /// Whether the node loses a third of the type's digits, and at least one, and the result is then evidently wrong.
    bool magnifies()
    {
        constexpr double leastFactor = 10;
        if (m_found.error < evidentError || m_found.spoiled.count == 0 ||
            isZeroButForRounding(m_found.norm, m_found.wideNorm))
            return false;
        const double factor = std::max(leastFactor, 1 / std::cbrt(traitsOf(m_result.own.dtype()).epsilon));
        const double error = std::min(m_found.error, 1.0);
        return m_forwardError * factor <= error &&
               !anyOperand([&](const Discrepancy& d) { return d.error * factor > error; }) && !onlyChooses(m_step);
    }

    void addMagnification()
    {
        // Where an operator is more than a function of one element, it is its inner sums that cancel.
        const bool adds = isSumOfTwo(m_step) || !definitionOf(m_step.subject()).isElementwise;
        Loss loss = adds ? Loss::Cancellation : Loss::Rounding;
        if (isGatheredOverTrips(m_result))
            loss = Loss::Absorption;
        Symptom& symptom = add(loss, m_found.spoiled);
        symptom.magnifies = true;
        if (isSumOfTwo(m_step))
            symptom.operands = termsAt(symptom.element.index);
    }

    std::vector<double> termsAt(DimsRef index) const
    {
        const auto at = [&](const Twins& term) { return term.own.broadcastTo(m_result.own.sizes()).at(index); };
        return {at(m_step.operands[0]), at(m_step.operands[1])};
    }

    void lookAtTerms()
    {
        constexpr double lostPart = 0.1;
        constexpr double cancelledPart = 0.1;
        constexpr std::int64_t oneIn = 20;
        if (m_result.own.sizes() != m_result.wide.sizes())
            return;
        const auto elementsOf = [&](const Tensor& term) { return term.broadcastTo(m_result.own.sizes()).toDoubles(); };
        const std::vector<double> first = elementsOf(m_step.operands[0].own);
        const std::vector<double> second = elementsOf(m_step.operands[1].own);
        const std::vector<double> own = m_result.own.toDoubles();
        const std::vector<double> wide = m_result.wide.toDoubles();
        const double sign = m_step.subject().op() == "sub" ? -1 : 1;
        const double epsilon = traitsOf(m_result.own.dtype()).epsilon;
        Discrepancy::Subset absorbed;
        Discrepancy::Subset cancelled;
        for (std::int64_t at = 0; at < std::ssize(own); ++at) {
            const double lesser = std::min(std::abs(first[at]), std::abs(second[at]));
            if (lesser > 0 && std::abs(own[at] - first[at] - sign * second[at]) > lostPart * lesser)
                absorbed.include(at, lesser);
            if (epsilon * lesser > cancelledPart * std::abs(wide[at]) &&
                std::abs(own[at] - wide[at]) > lostPart * std::abs(wide[at]))
                cancelled.include(at, lesser);
        }
        const auto addWithTerms = [&](Loss loss, const Discrepancy::Subset& elements) -> Symptom& {
            Symptom& symptom = add(loss, elements);
            symptom.operands = termsAt(symptom.element.index);
            return symptom;
        };
        if (absorbed.count > 0 && absorbed.count * oneIn >= std::ssize(own))
            addWithTerms(Loss::Absorption, absorbed).isEvident =
                m_found.error >= evidentError && 2 * absorbed.count >= std::ssize(own);
        if (cancelled.count > 0)
            addWithTerms(Loss::Cancellation, cancelled);
    }

    /// A cast, a promotion and autocast all convert an operand to a type with fewer digits.
    void lookForMerge()
    {
        const DType dtype = autocastTypeOf(m_step.subject()).value_or(m_result.own.dtype());
        for (const Twins& operand : m_step.operands) {
            // Learned weights are most of what autocast converts, and are no positions or counts.
            if (operand.value->isParameter() && !operand.value->isFrozen())
                continue;
            const DType from = operand.own.dtype();
            // Other operators take integers as indices and labels.
            const bool isNumber = isInteger(from) && (definitionOf(m_step.subject()).isElementwise ||
                                                      m_step.subject().op() == "cast_like");
            const bool narrows = isNumber || (isRealFloat(from) && traitsOf(from).epsilon < traitsOf(dtype).epsilon);
            if (narrows && isRealFloat(dtype) && operand.own.count() > 0 && !isFused(m_step.subject()))
                lookForMerge(operand.own, dtype);
        }
    }

    /// Rounding gives a few neighbours the same value in any data. It is a merge if it does so for many, or changes
    /// whole numbers, which are counts and positions.
    void lookForMerge(const Tensor& operand, DType dtype)
    {
        constexpr std::int64_t oneIn = 4;
        const std::vector<double> before = operand.toDoubles();
        const std::vector<double> after = operand.converted(dtype).toDoubles();
        const bool isWhole = std::ranges::all_of(before, [](double x) { return x == std::floor(x); });
        std::int64_t steps = 0;
        Discrepancy::Subset merged;
        Discrepancy::Subset changed;
        for (std::int64_t at = 0; at < std::ssize(before); ++at) {
            if (!std::isfinite(after[at]) || after[at] == 0)
                continue;
            if (after[at] != before[at])
                changed.include(at, std::abs(after[at] - before[at]));
            if (at > 0 && before[at] != before[at - 1]) {
                ++steps;
                if (after[at] == after[at - 1])
                    merged.include(at, std::abs(before[at] - before[at - 1]));
            }
        }
        // From here on a number is whole only because it is large, as a mask is.
        constexpr double largestCount = 0x1p53;
        const bool changesCounts = isWhole && changed.count > 0 && std::abs(before[changed.worst]) < largestCount;
        if (!changesCounts && (merged.count == 0 || merged.count * oneIn < steps))
            return;
        const std::int64_t at = merged.count > 0 ? merged.worst : changed.worst;
        Symptom& symptom = add(Loss::Merge, {changed.count, operand.sizes() == m_result.own.sizes() ? at : 0});
        symptom.dtype = dtype;
        symptom.total = operand.count();
        symptom.own = after[at];
        symptom.wide = before[at];
        symptom.operands = {merged.count > 0 ? before[at - 1] : after[at], before[at]};
        symptom.isEvident = isWhole;
    }

    const TwinStep& m_step;
    const Twins& m_result;
    Discrepancy m_found;
    double m_forwardError;
    /// Measured only when they are asked for.
    std::vector<Discrepancy> m_operands;
    std::vector<Symptom> m_symptoms;
};

} // namespace

void Symptoms::inspect(const TwinStep& step)
{
    for (const Twins& result : step.results) {
        const bool isUnused = step.pass() == Pass::Backward && result.value->isFrozen();
        if (!isFloat(result.own.dtype()) || result.own.count() == 0 || result.own.sizes() != result.wide.sizes() ||
            isUnused)
            continue;
        double& forwardError = m_forwardErrors[step.subject().id()];
        Inspection inspection(step, result, step.pass() == Pass::Backward ? forwardError : 0);
        for (Symptom& symptom : inspection.symptoms())
            add(std::move(symptom));
        if (step.pass() == Pass::Forward)
            forwardError = std::max(forwardError, inspection.error());
    }
}

const Symptom* Symptoms::find(const Node& node, Pass pass, Loss loss) const
{
    const auto known = m_known.find({node.id(), pass, loss});
    return known == m_known.end() ? nullptr : known->second;
}

void Symptoms::add(Symptom symptom)
{
    const auto gravity = [](const Symptom& each) { return each.isEvident || each.magnifies; };
    Symptom*& known = m_known[{symptom.node->id(), symptom.element.pass, symptom.loss}];
    if (!known)
        known = &m_symptoms.emplace_back(std::move(symptom));
    else if (gravity(symptom) && !gravity(*known))
        *known = std::move(symptom);
}

} // namespace backstep
