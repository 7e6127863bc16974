#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/Wording.h"
#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/detectors/GradientTree.h"
#include "core/diagnosis/survey/Probing.h"
#include "core/diagnosis/survey/Roles.h"

#include <fmt/ranges.h>

#include <cmath>

namespace backstep {
namespace {

/// Six decades, less what rounding may take from a divisor of exactly 1e-6.
constexpr double leastSpike = 0.99e6;
constexpr const char* hugeFactor = "huge_factor";

double peakOf(const Summary& summary)
{
    return std::max(-summary.min, summary.max);
}

/// One blank row among many moves the norm less than it moves the largest element.
double factorOf(const Contribution& contribution)
{
    const double ofNorms = contribution.given.norm / contribution.incoming.norm;
    return ofNorms < Survey::leastLeap ? ofNorms
                                       : std::max(ofNorms, peakOf(contribution.given) / peakOf(contribution.incoming));
}

/// The way from a spike to the parameters that feel it.
struct Spread {
    /// The one with the largest gradient first.
    std::vector<Slot> learners;
    /// To that one.
    std::vector<NodeId> path;
};

class SpikeFinder {
public:
    explicit SpikeFinder(Examination& examination)
        : m_examination(examination),
          m_program(examination.debuggee().program()),
          m_survey(examination.shared<Survey>()),
          m_roles(examination.shared<Roles>())
    {
    }

    std::vector<Finding> find()
    {
        if (mayHideInLoop())
            m_survey.coverEveryTrip();
        const std::set<Slot> scaled = scalingsOfLoss();
        std::vector<Finding> spikes;
        for (Slot slot = 0; slot < m_program.machineSlotCount(); ++slot) {
            const std::optional<Survey::Leap>& leap = m_survey[slot].leap;
            if (!leap || scaled.contains(slot) || !m_roles.isLearned(slot))
                continue;
            const Spread spread = spreadFrom(slot, *leap);
            if (spread.learners.empty())
                continue;
            const std::vector<Contribution> contributions = contributionsTo(m_examination, slot, leap->trips);
            if (!contributions.empty() && factorOf(contributions.front()) >= leastSpike)
                spikes.push_back(describe(contributions.front(), spread));
        }
        std::ranges::sort(spikes, std::less(), &Finding::position);
        return spikes;
    }

private:
    double gradientNorm(Slot slot) const { return slot == noSlot ? 0 : m_survey[slot].gradient.summary.norm; }

    /// Whether far more gradient leaves a loop than enters it, as it would after a spike on a trip that was left out.
    bool mayHideInLoop() const
    {
        const auto largestOf = [&](const std::vector<Slot>& slots, bool countsData = false) {
            double largest = 0;
            for (const Slot slot : slots)
                largest = std::max(largest,
                                   slot != noSlot && (countsData || m_roles.isLearned(slot)) ? gradientNorm(slot) : 0);
            return largest;
        };
        for (int control = 0; control < m_program.controlCount(); ++control) {
            const Program::NodeInfo& loop = m_program.control(control);
            const double entering = largestOf(loop.outputs);
            if (loop.kind == Program::NodeKind::While && entering > 0 &&
                std::max(largestOf(loop.inputs, true), largestOf(loop.captures)) >= Survey::leastLeap * entering)
                return true;
        }
        return false;
    }

    /// The values of which the whole loss is a sum, times a factor that nothing in the model has computed.
    std::set<Slot> scalingsOfLoss() const
    {
        const auto isGivenFactor = [&](Slot slot) {
            const Program::NodeInfo* producer = m_roles.producerOf(slot);
            return !m_roles.isFromData(slot) || !producer || onlyMovesElements(*producer->node);
        };
        std::set<Slot> scalings;
        for (Slot slot = m_program.loss(); scalings.insert(slot).second;) {
            std::vector<const Dependence::Edge*> learned;
            bool hasGivenFactors = true;
            for (const Dependence::Edge& edge : m_survey.dependence().edgesInto(slot)) {
                if (m_roles.carriesGradient(edge) && m_roles.isLearned(edge.from))
                    learned.push_back(&edge);
                else
                    hasGivenFactors = hasGivenFactors && isGivenFactor(edge.from);
            }
            if (learned.size() != 1 || !hasGivenFactors || !isLinearStep(*learned.front()))
                break;
            slot = learned.front()->from;
        }
        return scalings;
    }

    bool startsLoop(Slot slot) const
    {
        return std::ranges::any_of(m_program.slot(slot).value->uses(),
                                   [](const Use& use) { return use.user->op() == op::While; });
    }

    static bool isLinearStep(const Dependence::Edge& edge)
    {
        if (!edge.node)
            return true;
        const Node& node = *edge.node->node;
        return onlyMovesElements(node) || (node.op() == "div" && edge.node->inputs.front() == edge.from) ||
               isOneOf(node, {"mul", "add", "sub", "neg", "reduce_sum", "reduce_mean", "scaled_loss"});
    }

    /// Follows the gradient for as long as it stays high. A logarithm's spike is often undone at once by the
    /// softmax before it, and one that only lifts rounding noise harms nothing.
    Spread spreadFrom(Slot spiked, const Survey::Leap& leap) const
    {
        const double level = Survey::leastLeap * leap.incoming;
        constexpr double leastExcess = 100;
        std::map<Slot, const Dependence::Edge*> reachedBy{{spiked, nullptr}};
        for (std::vector<Slot> unvisited{spiked}; !unvisited.empty();) {
            const Slot slot = unvisited.back();
            unvisited.pop_back();
            for (const Dependence::Edge& edge : m_survey.dependence().edgesInto(slot)) {
                const bool isHigh = m_survey[edge.from].gradient.visits == 0 || gradientNorm(edge.from) >= level;
                if (m_roles.carriesGradient(edge) && isHigh && reachedBy.try_emplace(edge.from, &edge).second)
                    unvisited.push_back(edge.from);
            }
        }
        Spread spread;
        std::ranges::copy_if(m_roles.learners(), std::back_inserter(spread.learners), [&](Slot slot) {
            return reachedBy.contains(slot) && gradientNorm(slot) >= leastExcess * gradientNorm(m_program.loss());
        });
        // A jump in the middle of a loop that lasts to its start has spoiled every earlier trip.
        if (spread.learners.empty() && !leap.trips.empty() && leap.trips.back() > 0)
            std::ranges::copy_if(m_program.withRespectTo(), std::back_inserter(spread.learners),
                                 [&](Slot slot) { return reachedBy.contains(slot) && startsLoop(slot); });
        std::ranges::stable_sort(spread.learners, std::greater(), [&](Slot slot) { return gradientNorm(slot); });
        for (const Dependence::Edge* edge = spread.learners.empty() ? nullptr : reachedBy[spread.learners.front()];
             edge; edge = reachedBy[edge->to]) {
            if (edge->node)
                spread.path.insert(spread.path.begin(), edge->node->node->id());
        }
        return spread;
    }

    /// "Its operands at element [2,0] are 0 and 1e-12. ", where the node reads one element of each.
    std::string quoteOperands(const Contribution& contribution, const Dims& index) const
    {
        const Program::NodeInfo& node = *contribution.node;
        const std::string where = contribution.gradient.count() == 1 ? "" : " at element " + formatDims(index);
        const Dims& sizes = m_survey[node.outputs.front()].layout->sizes;
        if (!node.definition->isElementwise || contribution.gradient.sizes() != DimsRef(sizes))
            return where.empty() ? "" : fmt::format("The gradient of its operand is largest{}. ", where);
        std::vector<std::string> numbers;
        for (const Slot slot : node.inputs) {
            if (slot != noSlot)
                numbers.push_back(wording::number(tensorOn(m_examination, slot, contribution.trips)
                                                      .magnitudesIfComplex()
                                                      .broadcastTo(sizes)
                                                      .at(index)));
        }
        return fmt::format(numbers.size() == 1 ? fmt::runtime("Its operand{} is {}. ")
                                               : fmt::runtime("Its operands{} are {}. "),
                           where, fmt::join(numbers, " and "));
    }

    std::string mechanismOf(const Program::NodeInfo& node, double factor) const
    {
        const auto isHuge = [&](Slot slot) {
            return slot != noSlot && peakOf(m_survey[slot].value.summary) >= std::pow(factor, 0.75);
        };
        if (node.definition->domain == Domain::Exponent || std::ranges::any_of(node.inputs, isHuge))
            return hugeFactor;
        if (node.definition->family == "normalization")
            return "blank_row";
        return node.definition->domain == Domain::Divisor ? "tiny_divisor" : "steep_slope";
    }

    Finding describe(const Contribution& contribution, const Spread& spread) const
    {
        const Node& node = *contribution.node->node;
        const Value& worst = *m_program.slot(spread.learners.front()).value;
        const double factor = factorOf(contribution);
        const double reached = gradientNorm(spread.learners.front());
        Finding finding{.kind = Finding::Kind::Spike,
                        .mechanism = mechanismOf(*contribution.node, factor),
                        .position = positionAfter(node, contribution.trips, Pass::Backward),
                        .node = node.id(),
                        .value = worst.id(),
                        .title = fmt::format("{} multiplies the gradient by {:.2g}", operatorInModule(node), factor),
                        .evidence = {{"factor", factor},
                                     {"incoming_norm", contribution.incoming.norm},
                                     {"outgoing_norm", contribution.given.norm},
                                     {"parameter_gradient_norm", reached}},
                        .path = spread.path};
        if (m_examination.options().explains) {
            finding.element = largestElementOf(m_examination, contribution);
            finding.cause = quoteOperands(contribution, finding.element->index);
        }
        finding.cause += fmt::format("A gradient of norm {:.3g} leaves as {:.3g}, and that of {} becomes {:.3g}.",
                                     contribution.incoming.norm, contribution.given.norm, worst.name(), reached);
        for (const Slot slot : spread.learners)
            finding.reaches.push_back("grad " + m_program.slot(slot).value->name());
        return finding;
    }

    Examination& m_examination;
    const Program& m_program;
    Survey& m_survey;
    const Roles& m_roles;
};

bool hasGrowth(Examination& examination)
{
    for (auto [slot, tracker] : examination.debuggee().recorder().trends()) {
        tracker.endExecution();
        if (tracker.growth())
            return true;
    }
    return examination.shared<GradientTree>().longestTrend(1).has_value();
}

} // namespace

void findSpikes(Examination& examination)
{
    if (!hasSoundGradients(examination, Finding::Kind::Spike))
        return;
    std::vector<Finding> spikes = SpikeFinder(examination).find();
    // Layers or trips that stretch the gradient stretch the values too, and the last product then meets huge ones.
    const auto isHuge = [](const Finding& spike) { return spike.mechanism == hugeFactor; };
    if (std::ranges::any_of(spikes, isHuge) && hasGrowth(examination))
        std::erase_if(spikes, isHuge);
    const Graph& graph = examination.session().graph();
    // One blank row strikes in every layer that normalises it, and in both operands of a division.
    addGrouped(examination.diagnosis().findings, std::move(spikes), [&](const Finding& first, const Finding& other) {
        return first.value == other.value || graph.node(*first.node)->op() == graph.node(*other.node)->op();
    });
}

} // namespace backstep
