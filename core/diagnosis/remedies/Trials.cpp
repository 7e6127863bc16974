#include "core/diagnosis/remedies/Trials.h"

#include "core/diagnosis/reference/Reference.h"
#include "core/diagnosis/remedies/Advice.h"
#include "core/diagnosis/remedies/Judge.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Draft.h"

#include <fmt/format.h>

namespace backstep {
namespace {

constexpr int mostFindingsTried = 3;
constexpr int trialsOfSmallModel = 12;
constexpr int trialsOfLargeModel = 2;

/// Whether running it many times over costs no time that a user would notice. This goes by sizes and not by the clock,
/// so that a verdict is the same on every machine.
bool isSmallModel(const Graph& graph, ArrayRef<Type> types, const std::map<NodeId, std::int64_t>& totalTrips)
{
    // In elements of elementwise work.
    constexpr double costOfStep = 1000;
    constexpr double costOfProduct = 32;
    constexpr double mostWork = 1e7;
    double work = 0;
    forEachNode(*graph.root(), [&](const Node& node) {
        const Node* loop = node.block()->owner();
        while (loop && !totalTrips.contains(loop->id()))
            loop = loop->block()->owner();
        const std::optional<Dims> sizes = node.outputs().empty() ? std::nullopt : types[node.output(0)->id()].sizes();
        const double elements = sizes ? static_cast<double>(elementCount(*sizes)) : 0;
        work += (costOfStep + elements * (definitionOf(node).kind == OperatorKind::Product ? costOfProduct : 1)) *
                static_cast<double>(loop ? totalTrips.at(loop->id()) : 1);
    });
    return work <= mostWork;
}

DType narrowestFloatAmong(ArrayRef<Type> types)
{
    DType narrowest = DType::Float32;
    for (const Type& type : types) {
        if (type.dtype && isHalf(*type.dtype) && narrowest != DType::BFloat16)
            narrowest = *type.dtype;
    }
    return narrowest;
}

/// The trials of one diagnosis, which share a budget.
class Trials {
public:
    explicit Trials(Examination& examination)
        : m_examination(examination),
          m_graph(examination.session().graph()),
          m_types(inferredTypes(examination.project())),
          m_isThorough(examination.options().triesEveryEdit ||
                       isSmallModel(m_graph, m_types, examination.debuggee().recorder().totalTrips())),
          m_trialsLeft(m_isThorough ? trialsOfSmallModel : trialsOfLargeModel)
    {
    }

    void tryToMend(Finding& finding)
    {
        const Ailment ailment{m_graph, m_types, finding, *m_graph.node(*finding.node),
                              m_examination.diagnosis().findings};
        std::vector<Proposal> proposals;
        for (const Cure cure : curesFor(m_graph, finding))
            std::ranges::move(proposalsFor(cure, ailment), std::back_inserter(proposals));
        if (proposals.empty())
            return;
        if (const std::string& whyNot = m_examination.shared<Reference>().whyNot(); !whyNot.empty())
            finding.remedy = fmt::format("No edit was tried, since {}.", whyNot);
        else if (!tryInTurn(proposals, finding) && !finding.mend)
            finding.remedy = "Some edits were not tried, to save time; diagnose --fix tries them.";
    }

private:
    /// False if an edit was left undecided.
    bool tryInTurn(const std::vector<Proposal>& proposals, Finding& finding)
    {
        if (!m_judge)
            m_judge.emplace(m_examination, narrowestFloatAmong(m_types), m_isThorough);
        bool isDecided = true;
        for (const Proposal& proposal : proposals) {
            if (!m_judge->isWorthTrying(proposal.cure, finding))
                continue;
            if (!m_examination.options().triesEveryEdit && m_trialsLeft-- <= 0)
                return false;
            const Ruling ruling = m_judge->rule(proposal, finding);
            isDecided = isDecided && ruling.kind != Ruling::Kind::Undecided;
            if (ruling.kind == Ruling::Kind::Mends || (ruling.kind == Ruling::Kind::Uncovers && !finding.mend))
                finding.mend = {proposal.edit, ruling.outcome, proposal.patch};
            if (ruling.kind == Ruling::Kind::Mends)
                break;
        }
        return isDecided;
    }

    Examination& m_examination;
    const Graph& m_graph;
    std::vector<Type> m_types;
    bool m_isThorough;
    /// It is made at the first trial, since it needs the run in float64.
    std::optional<Judge> m_judge;
    int m_trialsLeft;
};

} // namespace

void tryRemedies(Examination& examination)
{
    // A run that stopped has no results to judge an edit by.
    const auto hasStopped = [](const Finding& finding) {
        return finding.kind == Finding::Kind::Failure || finding.kind == Finding::Kind::Runaway ||
               finding.mechanism == "no_solution";
    };
    if (std::ranges::any_of(examination.diagnosis().findings, hasStopped))
        return;
    int tried = 0;
    for (Finding& finding : examination.diagnosis().findings) {
        if (!finding.node || curesFor(examination.session().graph(), finding).empty())
            continue;
        examination.shared<Trials>().tryToMend(finding);
        // Edits are tried on the model as it is, so whoever applies one has no use for the next.
        if (examination.options().triesEveryEdit ? finding.mend.has_value() : ++tried == mostFindingsTried)
            return;
    }
}

} // namespace backstep
