#include "core/diagnosis/detectors/ZeroCauses.h"

#include "core/diagnosis/survey/Probing.h"

#include <ranges>

namespace backstep {
namespace {

bool normalises(const Program::NodeInfo& node)
{
    return node.definition->family == "normalization" ||
           isOneOf(*node.node, {"softmax", "log_softmax", "softmax_cross_entropy_loss", "attention"});
}

bool bounds(const Program::NodeInfo& node)
{
    return isOneOf(*node.node, {"clip", "max", "min"});
}

/// One of its first two operands makes its result zero by being so.
bool multiplies(const Program::NodeInfo& node)
{
    return node.definition->kind == OperatorKind::Product || node.definition->family == "normalization" ||
           isOneOf(*node.node, {"mul", "mul_no_nan", "div", "pow"});
}

/// The node passes the whole gradient on to this operand, and only sums it over the axes that were broadcast.
bool onlyAdds(const Program::NodeInfo& node, Slot operand)
{
    constexpr int bias = 2;
    return isOneOf(*node.node, {"add", "sub", "sum", "mean", "expand"}) ||
           (multiplies(node) && countOf(node.inputs) > bias && node.inputs[bias] == operand &&
            node.node->op() != "einsum");
}

} // namespace

ZeroCauses::ZeroCauses(Examination& examination)
    : m_examination(examination),
      m_program(examination.debuggee().program()),
      m_survey(examination.shared<Survey>()),
      m_roles(examination.shared<Roles>())
{
}

ZeroCause ZeroCauses::of(Slot parameter)
{
    std::optional<ZeroCause> fault;
    std::map<Slot, const Edge*> reachedBy{{parameter, nullptr}};
    for (std::vector<Slot> unvisited{parameter}; !unvisited.empty();) {
        const Slot slot = unvisited.back();
        unvisited.pop_back();
        std::vector<const Edge*> stops;
        for (const Edge& edge : m_survey.dependence().edgesFrom(slot)) {
            // Only a survey of every trip can say that a gradient is zero on all of them.
            if (m_program.block(m_program.slot(edge.to).block).loopDepth > 0)
                m_survey.coverEveryTrip();
            if (!m_roles.carriesGradient(edge) || !m_survey[edge.to].isComputed)
                continue;
            if (m_survey[edge.to].gradient.isNonZero())
                stops.push_back(&edge);
            else if (reachedBy.try_emplace(edge.to, &edge).second)
                unvisited.push_back(edge.to);
        }
        if (stops.empty())
            continue;
        ZeroCause cause = causeAt(slot, stops);
        if (!cause.isFault())
            return cause;
        if (fault)
            continue;
        for (const Edge* edge = stops.front(); edge; edge = reachedBy[edge->from]) {
            if (edge->node)
                cause.path.push_back(edge->node->node->id());
        }
        fault = std::move(cause);
    }
    return fault.value_or(ZeroCause());
}

const ZeroCause& ZeroCauses::causeAt(Slot slot, const std::vector<const Edge*>& stops)
{
    if (const auto known = m_causes.find(slot); known != m_causes.end())
        return known->second;
    if (doContributionsCancel(slot, stops))
        return m_causes[slot] = cancellationOf(slot, stops.back()->node);
    std::vector<ZeroCause> causes;
    std::ranges::transform(stops, std::back_inserter(causes), [&](const Edge* stop) { return judge(*stop); });
    return m_causes[slot] = std::ranges::min(causes, {}, &ZeroCause::isFault);
}

bool ZeroCauses::doContributionsCancel(Slot slot, const std::vector<const Edge*>& stops)
{
    const auto entersCall = [&](const Edge* stop) {
        const Node* frame = stop->node ? nullptr : frameOf(*m_program.slot(stop->to).value);
        return frame && frame->op() == op::Call;
    };
    if (stops.size() < 2)
        return false;
    if (std::ranges::any_of(stops, entersCall))
        return true;
    const std::vector<Contribution> contributions = contributionsTo(m_examination, slot, std::nullopt);
    return !contributions.empty() && contributions.front().given.norm > 0;
}

/// Blames the subtraction in which the ways meet again, if their values cancel there too.
ZeroCause ZeroCauses::cancellationOf(Slot slot, const Program::NodeInfo* reader) const
{
    // Nothing but a bias has one number for many elements, whatever the data.
    if (reader && !m_roles.isFromData(slot) && onlyAdds(*reader, slot) &&
        elementCount(m_survey.sizesOf(slot)) < elementCount(m_survey.sizesOf(reader->outputs.front())))
        return {Kind::CancellingTerms, reader, slot};
    const std::vector<bool> follows = m_survey.dependence().downstreamOf(slot, &Edge::passesGradient);
    for (Slot later = 0; later < m_program.machineSlotCount(); ++later) {
        const Program::NodeInfo* node = m_roles.producerOf(later);
        if (follows[later] && node && isOneOf(*node->node, {"add", "sub"}) && m_survey[later].value.isZero())
            return {Kind::CancellingPaths, node, later};
    }
    return {Kind::CancellingPaths, reader, slot};
}

ZeroCause ZeroCauses::judge(const Edge& stop) const
{
    constexpr double nearUnderflow = 1e-30;
    const Slot operand = stop.from;
    if (m_survey[stop.to].gradient.summary.norm < nearUnderflow)
        return {Kind::Underflow, stop.node, operand};
    if (!stop.node || elementCount(m_survey.sizesOf(operand)) == 0)
        return {Kind::Selection, stop.node, operand};
    const Program::NodeInfo& node = *stop.node;
    if (node.kind == Program::NodeKind::CustomGradient)
        return judgeFlat(node, operand);
    if (onlyAdds(node, operand))
        return cancellationOf(operand, &node);
    if (bounds(node)) {
        const auto isFixed = [&](Slot other) {
            return other == noSlot || other == operand || !m_roles.isFromData(other);
        };
        const bool isBound = node.node->op() == "clip" && node.inputs.front() != operand;
        return !isBound && std::ranges::all_of(node.inputs, isFixed) ? judgeFlat(node, operand)
                                                                     : ZeroCause{Kind::Selection, &node, operand};
    }
    if (node.node->op() == "where" && isTestOf(node.inputs.front(), operand))
        return judgeFlat(node, operand);
    if (normalises(node))
        return judgeNormalisation(stop);
    if (!multiplies(node) && (!node.definition->isElementwise || node.node->op() == "where"))
        return {Kind::Selection, &node, operand};
    if (const Slot factor = zeroFactorOf(node, operand); factor != noSlot)
        return judgeFactor(stop, factor);
    // With no factor that is all zero, a product's gradient and its factor only happen to miss each other.
    return multiplies(node) && node.node->op() != "pow" ? ZeroCause{Kind::Selection, &node, operand}
                                                        : judgeFlat(node, operand);
}

ZeroCause ZeroCauses::judgeNormalisation(const Edge& stop) const
{
    const Program::NodeInfo& node = *stop.node;
    const Slot first = node.inputs.front();
    const Survey::Entry& result = m_survey[node.outputs.front()];
    const auto sizeOf = [&](Slot slot, int axis) {
        return m_survey.sizesOf(slot)[normalizeAxis(axis, countOf(m_survey.sizesOf(slot)))];
    };
    if (node.node->op() == "softmax_cross_entropy_loss")
        return {sizeOf(first, 1) == 1 ? Kind::OneElement : Kind::Selection, &node, first};
    if (node.definition->family == "normalization") {
        if (const Slot factor = zeroFactorOf(node, stop.from); factor != noSlot && factor != stop.from)
            return judgeFactor(stop, factor);
        const bool isSummed = result.gradient.isUniform() && !result.value.isUniform();
        return {isSummed ? Kind::ConstantSum : Kind::OneElement, &node, first};
    }
    const double certain = node.node->op() == "softmax" ? 1 : 0;
    const bool isAttention = node.node->op() == "attention";
    if (isAttention ? sizeOf(node.inputs[1], -2) == 1 : result.value.isUniform() && result.value.summary.max == certain)
        return {hasSequenceOfOne(first) ? Kind::Selection : Kind::OneElement, &node, first};
    for (const Slot other : node.inputs | std::views::take(3)) {
        if (other != stop.from && m_survey[other].value.isZero())
            return judgeFactor(stop, other);
    }
    return isAttention || result.value.summary.max == certain ? judgeFlat(node, first)
                                                              : ZeroCause{Kind::ConstantSum, &node, first};
}

/// The first step of a decoder attends to itself alone, because an input is one token long.
bool ZeroCauses::hasSequenceOfOne(Slot scores) const
{
    const Dims& sizes = m_survey.sizesOf(scores);
    if (sizes.size() < 3 || sizes.end()[-2] != 1)
        return false;
    const std::vector<bool> feeds = m_survey.dependence().upstreamOf(scores, &Edge::readsElements);
    return std::ranges::any_of(m_program.block(0).inputs, [&](Slot input) {
        return feeds[input] && m_roles.isFromData(input) && std::ranges::count(m_survey.sizesOf(input), 1) > 0;
    });
}

ZeroCause ZeroCauses::judgeFlat(const Program::NodeInfo& node, Slot operand) const
{
    // A few units, as in a squeeze-and-excitation block, may all be off for one or two samples by chance.
    constexpr std::int64_t fewUnits = 64;
    const Dims& sizes = m_survey.sizesOf(operand);
    const bool mayBeChance = m_roles.isFromData(operand) && sizes.size() > 1 && sizes.front() <= 2 &&
                             elementCount(sizes) <= fewUnits && m_survey[operand].value.visits == 1 &&
                             !m_roles.isPartOfLoss(operand);
    if (mayBeChance)
        return {Kind::Selection, &node, operand};
    return {node.definition && bounds(node) ? Kind::Clamp : Kind::FlatActivation, &node, operand};
}

/// An operand that is all zeros, other than `avoided` if there is one.
Slot ZeroCauses::zeroFactorOf(const Program::NodeInfo& node, Slot avoided) const
{
    Slot factor = noSlot;
    for (const Slot operand : node.inputs | std::views::take(node.node->op() == "einsum" ? node.inputs.size() : 2)) {
        if (operand != noSlot && m_survey[operand].value.isZero() && (factor == noSlot || factor == avoided))
            factor = operand;
    }
    return factor;
}

ZeroCause ZeroCauses::judgeFactor(const Edge& stop, Slot factor) const
{
    // A draw with this many elements is all zeros only if its rate is 1.
    constexpr std::int64_t manyDraws = 64;
    const Slot origin = originOfZero(factor);
    const Program::NodeInfo* producer = m_roles.producerOf(origin);
    const bool isOperator = producer && producer->kind == Program::NodeKind::Tensor;
    if (isOperator && m_roles.isFromParameter(origin) &&
        (producer->definition->family == "activation" || bounds(*producer)))
        return judgeFlat(*producer, producer->inputs.front());
    if (isOperator && m_roles.isLearned(origin) && isOneOf(*producer->node, {"add", "sub"}))
        return {Kind::CancellingPaths, producer, origin};
    if (isTestOf(origin, stop.from))
        return judgeFlat(*stop.node, stop.from);
    const bool dropsAll = isOperator && isOneOf(*producer->node, {"dropout", "bernoulli", "recorded_draw"}) &&
                          elementCount(m_survey.sizesOf(origin)) >= manyDraws;
    return {m_roles.isFromData(origin) && !dropsAll ? Kind::Selection : Kind::ZeroFactor, stop.node, origin};
}

/// Goes back from a value that is all zeros for as long as an operand's being so explains it.
Slot ZeroCauses::originOfZero(Slot zero) const
{
    for (std::set<Slot> seen{zero};;) {
        const Program::NodeInfo* node = m_roles.producerOf(zero);
        Slot next = noSlot;
        if (node && node->definition && multiplies(*node)) {
            next = zeroFactorOf(*node, noSlot);
        } else {
            for (const Edge& edge : m_survey.dependence().edgesInto(zero)) {
                const Survey::Measure& operand = m_survey[edge.from].value;
                if (edge.readsElements() && operand.isNonZero())
                    return zero;
                if (edge.readsElements() && operand.isZero() && (next == noSlot || m_roles.isFromData(edge.from)))
                    next = edge.from;
            }
        }
        if (next == noSlot || !seen.insert(next).second)
            return zero;
        zero = next;
    }
}

/// Whether `condition` compares `tested` with a constant, as a ReLU or a clamp that is written by hand does.
bool ZeroCauses::isTestOf(Slot condition, Slot tested) const
{
    const Program::NodeInfo* node = m_roles.producerOf(condition);
    if (!node || !node->definition || node->inputs.empty())
        return false;
    if (node->definition->kind == OperatorKind::View)
        return isTestOf(node->inputs.front(), tested);
    const auto isTestedOrFixed = [&](Slot operand) { return operand == tested || !m_roles.isFromData(operand); };
    return node->definition->kind == OperatorKind::Test && std::ranges::count(node->inputs, tested) > 0 &&
           std::ranges::all_of(node->inputs, isTestedOrFixed);
}

} // namespace backstep
