#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/survey/Probing.h"
#include "core/diagnosis/survey/Roles.h"

#include <ranges>

namespace backstep {
namespace {

class BroadcastFinder {
public:
    explicit BroadcastFinder(Examination& examination)
        : m_program(examination.debuggee().program()),
          m_survey(examination.shared<Survey>()),
          m_roles(examination.shared<Roles>())
    {
    }

    std::optional<Finding> examine(Slot result) const
    {
        const Program::NodeInfo* node = m_roles.producerOf(result);
        if (!isElementwise(node) || node->inputs.size() != 2 || m_survey[result].value.visits == 0 ||
            !m_roles.isPartOfLoss(result) || std::ranges::count(node->inputs, noSlot) > 0)
            return std::nullopt;
        Slot prediction = beforeExpansion(node->inputs[0]);
        Slot target = beforeExpansion(node->inputs[1]);
        const std::int64_t count = elementCount(sizesOf(prediction));
        if (count != elementCount(sizesOf(target)) || count >= elementCount(sizesOf(result)) ||
            sizesOf(prediction).size() == sizesOf(target).size())
            return std::nullopt;
        if (!arePredictionAndTarget(prediction, target) ||
            (!m_roles.isLearned(prediction) && m_roles.isLearned(target)))
            std::swap(prediction, target);
        const Slot higher = sizesOf(prediction).size() > sizesOf(target).size() ? prediction : target;
        // Nobody means the framework's own losses to form pairs, and it warns of that.
        const bool mayBeMeant = !node->node->provenance().sourceOp.ends_with("_loss");
        if (!arePredictionAndTarget(prediction, target) ||
            (mayBeMeant && (hasAddedAxis(higher) || joinsTrueTable(result))))
            return std::nullopt;
        return describe(result, prediction, target);
    }

private:
    static bool isElementwise(const Program::NodeInfo* node)
    {
        return node && node->definition && node->definition->isElementwise;
    }

    const Dims& sizesOf(Slot slot) const { return m_survey.sizesOf(slot); }

    /// The value that a named block was given or has given back, if `slot` is one of its ports.
    Slot acrossCall(Slot slot) const
    {
        const std::vector<Dependence::Edge>& edges = m_survey.dependence().edgesInto(slot);
        return edges.size() == 1 && !edges.front().node ? acrossCall(edges.front().from) : slot;
    }

    /// PyTorch's losses expand both operands before they subtract them.
    Slot beforeExpansion(Slot slot) const
    {
        slot = acrossCall(slot);
        const Program::NodeInfo* node = m_roles.producerOf(slot);
        const bool keepsElements = node && isOneOf(*node->node, {"expand", "cast", "cast_like", "identity"});
        return keepsElements ? beforeExpansion(node->inputs.front()) : slot;
    }

    /// A prediction may be detached, as the next state's value is in a target. A loss alone has no parameters.
    bool arePredictionAndTarget(Slot prediction, Slot target) const
    {
        return m_roles.isFromData(prediction) && m_roles.isFromData(target) &&
               (m_roles.isFromParameter(prediction) || m_roles.learners().empty()) &&
               (!m_roles.isLearned(target) || hasOwnData(target, prediction));
    }

    /// Whether an input that `other` does not read enters `target` directly, as rewards do. Such a target may depend on
    /// the parameters too, since a trace loses its detach.
    bool hasOwnData(Slot target, Slot other) const
    {
        const Dependence& dependence = m_survey.dependence();
        const std::vector<bool> feedsOther = dependence.upstreamOf(other, &Dependence::Edge::readsElements);
        const std::vector<bool> enters = dependence.upstreamOf(target, [&](const Dependence::Edge& edge) {
            return m_roles.carriesGradient(edge) && !(edge.node && m_roles.isLayer(*edge.node));
        });
        return std::ranges::any_of(m_program.block(0).inputs, [&](Slot input) {
            return m_roles.isFromData(input) && enters[input] && !feedsOther[input];
        });
    }

    /// Whether the program gave the value an axis of size 1, as it does to form pairs.
    bool hasAddedAxis(Slot slot) const
    {
        std::set<Slot> seen{slot};
        for (std::vector<Slot> unvisited{slot}; !unvisited.empty();) {
            const Slot each = acrossCall(unvisited.back());
            unvisited.pop_back();
            const Program::NodeInfo* node = m_roles.producerOf(each);
            const bool isView = node && (onlyMovesElements(*node->node) || node->node->op() == "detach");
            if (!isView && !isElementwise(node))
                continue;
            for (const Slot input : node->inputs | std::views::take(isView ? 1 : node->inputs.size())) {
                if (input == noSlot || elementCount(sizesOf(input)) != elementCount(sizesOf(each)))
                    continue;
                if (isView && sizesOf(input).size() < sizesOf(each).size())
                    return true;
                if (seen.insert(input).second)
                    unvisited.push_back(input);
            }
        }
        return false;
    }

    /// Whether the result goes on to meet a table with an entry of its own for each pair, as the squared norms do in a
    /// matrix of distances.
    bool joinsTrueTable(Slot result) const
    {
        const Dims& table = sizesOf(result);
        const auto isFull = [&](Slot slot) { return slot != noSlot && sizesOf(slot) == table; };
        const auto staysInTable = [&](const Dependence::Edge& edge) {
            return isFull(edge.from) && isFull(edge.to) && (!edge.node || isElementwise(edge.node));
        };
        std::vector<Slot> sources;
        for (Slot slot = 0; slot < m_program.machineSlotCount(); ++slot) {
            const Program::NodeInfo* node = m_roles.producerOf(slot);
            const bool isSource = node ? node->definition && node->definition->kind == OperatorKind::Product
                                       : m_program.slot(slot).block == 0;
            if (isSource && isFull(slot))
                sources.push_back(slot);
        }
        const std::vector<bool> fromTable = m_survey.dependence().downstreamOfAny(std::move(sources), staysInTable);
        const std::vector<bool> fromResult = m_survey.dependence().downstreamOf(result, staysInTable);
        return std::ranges::any_of(std::views::iota(0, m_program.machineSlotCount()),
                                   [&](Slot slot) { return fromTable[slot] && fromResult[slot]; });
    }

    Finding describe(Slot result, Slot prediction, Slot target) const
    {
        const Node& node = *m_roles.producerOf(result)->node;
        const auto nameOf = [&](Slot slot) { return m_program.slot(slot).value->name(); };
        const std::int64_t count = elementCount(sizesOf(target));
        const std::int64_t pairs = elementCount(sizesOf(result));
        Finding finding{.kind = Finding::Kind::Broadcast,
                        .mechanism = "extra_axis",
                        .position = positionAfter(node, m_survey[result].value.trips, Pass::Forward),
                        .node = node.id(),
                        .value = m_program.slot(prediction).value->id(),
                        .title = fmt::format("{} broadcasts {} and {} to {}", operatorInModule(node),
                                             formatDims(sizesOf(prediction)), formatDims(sizesOf(target)),
                                             formatDims(sizesOf(result))),
                        .cause = fmt::format("The prediction {} and the target {} have {} elements each, but other "
                                             "ranks. So the loss compares {} pairs, and not each sample with its own.",
                                             nameOf(prediction), nameOf(target), count, pairs),
                        .evidence = {{"prediction", nameOf(prediction)},
                                     {"prediction_shape", sizesOf(prediction)},
                                     {"target", nameOf(target)},
                                     {"target_shape", sizesOf(target)},
                                     {"result_shape", sizesOf(result)}},
                        .reaches = m_roles.gradientsBehind(m_program.loss())};
        finding.reaches.insert(finding.reaches.begin(), nameOf(m_program.loss()));
        return finding;
    }

    const Program& m_program;
    const Survey& m_survey;
    const Roles& m_roles;
};

} // namespace

void findBroadcasts(Examination& examination)
{
    const BroadcastFinder finder(examination);
    std::vector<Finding> findings;
    for (Slot slot = 0; slot < examination.debuggee().program().machineSlotCount(); ++slot) {
        if (std::optional<Finding> finding = finder.examine(slot))
            findings.push_back(std::move(*finding));
    }
    // A hand-written loss has several terms in the same two tensors.
    const auto shapeOf = [](const Finding& finding) { return std::get<Dims>(finding.evidence.back().value); };
    addGrouped(examination.diagnosis().findings, std::move(findings),
               [&](const Finding& first, const Finding& other) { return shapeOf(first) == shapeOf(other); });
}

} // namespace backstep
