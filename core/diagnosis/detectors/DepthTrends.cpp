#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/detectors/GradientTree.h"
#include "core/diagnosis/survey/Probing.h"

#include <cmath>
#include <ranges>

namespace backstep {
namespace {

class DepthJudge {
public:
    DepthJudge(Examination& examination, const GradientTree& tree, DepthTrend trend)
        : m_examination(examination),
          m_program(examination.debuggee().program()),
          m_survey(examination.shared<Survey>()),
          m_roles(examination.shared<Roles>()),
          m_trend(std::move(trend)),
          m_path(tree.pathBetween(m_trend.points.front(), m_trend.points.back())),
          m_kind(m_trend.decades > 0 ? Finding::Kind::Exploding : Finding::Kind::Vanishing)
    {
    }

    void report()
    {
        const bool vanishes = m_kind == Finding::Kind::Vanishing;
        if (followsFromEarlierFinding() || (vanishes && !m_roles.learners().empty() && !m_roles.isLearned(far())))
            return;
        Finding finding = describe();
        if (vanishes && sharesWeights() && settles()) {
            finding.mechanism.clear();
            finding.cause += settlingRemark;
        } else if (hasFreshStatistics()) {
            finding.mechanism = "fresh_statistics";
            finding.cause += " Its batch normalisations are in evaluation mode and hold their initial statistics, so "
                             "they normalise nothing.";
        } else {
            m_examination.diagnosis().findings.push_back(std::move(finding));
            return;
        }
        m_examination.diagnosis().notes.push_back(std::move(finding));
    }

private:
    Slot near() const { return m_trend.points.front(); }
    Slot far() const { return m_trend.points.back(); }
    const Survey::Measure& gradientOf(Slot slot) const { return m_survey[slot].gradient; }
    const Node& nodeOf(Slot slot) const { return *m_program.slot(slot).value->node(); }

    /// A spike, a loss of precision, or a loop with the same trend lies on the way.
    bool followsFromEarlierFinding() const
    {
        const std::vector<bool> after = m_survey.dependence().downstreamOf(far(), &Dependence::Edge::passesGradient);
        const std::vector<bool> before = m_survey.dependence().upstreamOf(near(), &Dependence::Edge::passesGradient);
        const auto isBetween = [&](const Value* value) {
            return after[m_program.slotOf(*value)] && before[m_program.slotOf(*value)];
        };
        const auto explains = [&](const Finding& finding) {
            const bool isCause = finding.kind == m_kind || finding.kind == Finding::Kind::Precision ||
                                 (finding.kind == Finding::Kind::Spike && m_kind == Finding::Kind::Exploding);
            return isCause && finding.node &&
                   std::ranges::any_of(m_program.graph().node(*finding.node)->outputs(), isBetween);
        };
        return std::ranges::any_of(m_examination.diagnosis().findings, explains);
    }

    /// The last layer brings in no parameter of its own.
    bool sharesWeights() const { return m_roles.gradientsBehind(near()) == m_roles.gradientsBehind(m_trend.points[1]); }

    /// A solver whose loop was unrolled. Values that shrink to nothing have not converged, but died out.
    bool settles() const
    {
        const auto distance = [&](Slot left, Slot right) {
            return distanceBetween(tensorOn(m_examination, left, gradientOf(left).trips),
                                   tensorOn(m_examination, right, gradientOf(left).trips));
        };
        const double last = distance(near(), m_trend.points[1]);
        return last <= settlingShare * m_survey[near()].value.summary.norm &&
               last <= settlingShare * distance(far(), m_trend.points.end()[-2]);
    }

    bool hasFreshStatistics() const
    {
        return std::ranges::any_of(m_path, [&](Slot slot) { return normalisesNothing(*m_roles.producerOf(slot)); });
    }

    /// A batch normalisation in evaluation mode that has never seen data. PyTorch's exporters to ONNX fold it into the
    /// convolution before it, which leaves a bias of zeros, and a name that they have made up.
    bool normalisesNothing(const Program::NodeInfo& info) const
    {
        constexpr int bias = 2;
        constexpr int variance = 4;
        const Node& node = *info.node;
        if (node.op() == "conv" && countOf(info.inputs) > bias && info.inputs[bias] != noSlot)
            return m_survey[info.inputs[bias]].value.isZero() && (node.input(1)->name().starts_with("onnx::Conv_") ||
                                                                  node.input(bias)->name().ends_with(".weight_bias"));
        const auto* isTraining = givenAttribute<std::int64_t>(node, "training_mode");
        return node.op() == "batch_normalization" && (!isTraining || *isTraining == 0) &&
               m_survey[info.inputs[variance]].value.isUniform();
    }

    /// The first module that is met on the way from one end, or else that end's node.
    template <typename Slots>
    std::string nameOfEnd(const Slots& fromEnd) const
    {
        const int layerLength = countOf(m_path) / (countOf(m_trend.points) - 1);
        for (const Slot slot : fromEnd | std::views::take(layerLength + 1)) {
            if (std::string module = moduleOf(nodeOf(slot)); !module.empty())
                return module;
        }
        return nodeOf(fromEnd.front()).name();
    }

    /// Where the operator that does the most over all layers takes its largest step, as the place of its operand.
    std::size_t steepestStep() const
    {
        const auto stepInto = [&](std::size_t place) {
            const double ratio = gradientOf(m_path[place]).summary.norm / gradientOf(m_path[place - 1]).summary.norm;
            return std::log10(ratio) * m_trend.decades;
        };
        std::map<std::string_view, double> totals;
        for (std::size_t place = 1; place < m_path.size(); ++place)
            totals[nodeOf(m_path[place - 1]).op()] += stepInto(place);
        return std::ranges::max(std::views::iota(std::size_t{1}, m_path.size()), {}, [&](std::size_t place) {
            return std::pair(totals[nodeOf(m_path[place - 1]).op()], stepInto(place));
        });
    }

    /// In a residual network the path skips the branch that does the stretching, so a growth asks every reader.
    void blame(Finding& finding) const
    {
        const std::size_t place = steepestStep();
        const Node* node = &nodeOf(m_path[place - 1]);
        Dims trips = gradientOf(m_path[place - 1]).trips;
        if (m_kind == Finding::Kind::Exploding) {
            const std::vector<Contribution> contributions =
                contributionsTo(m_examination, m_path[place], gradientOf(m_path[place]).trips);
            if (!contributions.empty() && !onlyMovesElements(*contributions.front().node->node)) {
                node = contributions.front().node->node;
                trips = contributions.front().trips;
                finding.element = largestElementOf(m_examination, contributions.front());
            }
        }
        finding.node = node->id();
        finding.position = positionAfter(*node, trips, Pass::Backward);
        const bool isBlankRow = m_kind == Finding::Kind::Exploding && definitionOf(*node).family == "normalization";
        finding.mechanism = isBlankRow ? "blank_row" : "depth";
        finding.cause += fmt::format(" Most of that is in each {}", node->op());
        finding.cause += finding.element ? ", and it is largest at element " + formatDims(finding.element->index) : "";
        finding.cause += ".";
    }

    Slot firstSpoiledPoint() const
    {
        const auto isSpoiled = [&](Slot slot) {
            const double change = std::log10(gradientOf(slot).summary.norm / gradientOf(near()).summary.norm);
            return slot == far() || std::abs(change) >= leastTrendDecades;
        };
        return *std::ranges::find_if(m_trend.points, isSpoiled);
    }

    Finding describe() const
    {
        const bool grows = m_kind == Finding::Kind::Exploding;
        const std::int64_t steps = std::ssize(m_trend.points) - 1;
        const double rate = std::pow(10, m_trend.decades / static_cast<double>(steps));
        const std::string from = nameOfEnd(m_path);
        const std::string to = nameOfEnd(m_path | std::views::reverse);
        std::vector<double> norms;
        for (const Slot slot : m_trend.points)
            norms.push_back(gradientOf(slot).summary.norm);
        Finding finding{
            .kind = m_kind,
            .value = m_program.slot(far()).value->id(),
            .title =
                fmt::format("The gradient {} over depth, from {} to {}", grows ? "explodes" : "vanishes", from, to),
            .cause = fmt::format("Its norm {} from {:.3g} to {:.3g} over {} layers: {:.1f} decades, a factor of {:.3g} "
                                 "per layer.",
                                 grows ? "grows" : "falls", norms.front(), norms.back(), norms.size(),
                                 std::abs(m_trend.decades), rate),
            .evidence = {{"decades", std::abs(m_trend.decades)},
                         {"rate_per_layer", rate},
                         {"from", from},
                         {"to", to},
                         {"gradient_norms", norms}},
            .reaches = m_roles.gradientsBehind(firstSpoiledPoint())};
        for (const Slot slot : m_path)
            finding.path.push_back(nodeOf(slot).id());
        blame(finding);
        return finding;
    }

    Examination& m_examination;
    const Program& m_program;
    const Survey& m_survey;
    const Roles& m_roles;
    DepthTrend m_trend;
    /// Every value from the trend's first point to its last.
    std::vector<Slot> m_path;
    Finding::Kind m_kind;
};

} // namespace

void findDepthTrends(Examination& examination)
{
    if (!hasTrainingGradients(examination, {Finding::Kind::Exploding, Finding::Kind::Vanishing}))
        return;
    const GradientTree& tree = examination.shared<GradientTree>();
    for (const double sign : {1.0, -1.0}) {
        if (std::optional<DepthTrend> trend = tree.longestTrend(sign))
            DepthJudge(examination, tree, std::move(*trend)).report();
    }
}

} // namespace backstep
