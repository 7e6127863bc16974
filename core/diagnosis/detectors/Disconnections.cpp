#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/survey/Roles.h"
#include "core/formats/torch/aten/NoGrad.h"

namespace backstep {
namespace {

using Edge = Dependence::Edge;

/// A node that ran, and that stops a gradient on its way from the loss to a parameter.
struct Cut {
    const Program::NodeInfo* node = nullptr;
    /// Whether all of the parameter's influence passes through it.
    bool isOnlyWay = false;
};

class CutFinder {
public:
    CutFinder(Debuggee& debuggee, const Dependence& dependence) : m_debuggee(debuggee), m_dependence(dependence) {}

    bool affectsLoss(Slot slot) { return affectsLossAvoiding(nullptr)[slot]; }

    /// Prefers a cut through which all of the parameter's influence passes, and else takes the first.
    std::optional<Cut> find(Slot parameter)
    {
        std::optional<Cut> first;
        const std::vector<bool> smoothlyAffected = m_dependence.downstreamOf(parameter, &Edge::passesGradient);
        for (Slot slot = 0; slot < countOf(smoothlyAffected); ++slot) {
            if (!smoothlyAffected[slot])
                continue;
            for (const Edge& edge : m_dependence.edgesFrom(slot)) {
                if (!isCut(edge))
                    continue;
                if (!affectsLossAvoiding(edge.node)[parameter])
                    return Cut{edge.node, true};
                first = first.value_or(Cut{edge.node});
            }
        }
        return first;
    }

    /// Whether a rounding gives the length of a tensor, as the durations of a speech model do. No stand-in could pass a
    /// gradient through that.
    bool decidesLength(const Cut& cut)
    {
        const auto [entry, isNew] = m_decidesLength.try_emplace(cut.node, false);
        if (isNew && definitionOf(*cut.node->node).isStepwise) {
            const std::vector<bool> affected =
                m_dependence.downstreamOf(cut.node->outputs.front(), &Edge::readsElements);
            for (Slot slot = 0; slot < countOf(affected); ++slot) {
                const Node* node = affected[slot] ? m_debuggee.program().slot(slot).value->node() : nullptr;
                entry->second = entry->second || (node && node->op() == "range");
            }
        }
        return entry->second;
    }

private:
    bool isCut(const Edge& edge)
    {
        return !edge.isSmooth && edge.readsElements() && affectsLoss(edge.to) &&
               m_debuggee.recorder().firstEntry(edge.block);
    }

    /// By slot. Many parameters share a cut, so the answers are kept.
    const std::vector<bool>& affectsLossAvoiding(const Program::NodeInfo* avoided)
    {
        const auto [entry, isNew] = m_upstream.try_emplace(avoided);
        if (isNew)
            entry->second = m_dependence.upstreamOf(m_debuggee.program().loss(), [&](const Edge& edge) {
                return edge.readsElements() && (!avoided || edge.node != avoided);
            });
        return entry->second;
    }

    Debuggee& m_debuggee;
    const Dependence& m_dependence;
    std::map<const Program::NodeInfo*, std::vector<bool>> m_upstream;
    std::map<const Program::NodeInfo*, bool> m_decidesLength;
};

void describeCut(Debuggee& debuggee, const Cut& cut, Finding& finding)
{
    const Node& node = *cut.node->node;
    const Program::SlotInfo& result = debuggee.program().slot(cut.node->outputs.front());
    finding.position = debuggee.recorder().firstEntry(result.block).value_or(Position());
    finding.position.levels.back().index = result.definedAt;
    finding.node = node.id();
    finding.title += " is cut off by " + node.op();
    finding.cause = fmt::format("It affects the loss only through {}{} no gradient, so training will never change it.",
                                describeNode(node), cut.isOnlyWay ? ", which passes" : " and other nodes that pass");
    if (node.op() == op::CustomGradient)
        finding.mechanism = "custom_gradient";
    else if (node.op() == "detach")
        finding.mechanism = "detached";
}

/// Whether no parameter of its module gets a gradient, as in a target network or a teacher.
bool isWholeModuleCutOff(const Program& program, const Value& parameter, const std::vector<bool>& getsGradient)
{
    const std::string_view module = std::string_view(parameter.name()).substr(0, parameter.name().rfind('.') + 1);
    return std::ranges::none_of(program.withRespectTo(), [&](Slot slot) {
        const Value& other = *program.slot(slot).value;
        return getsGradient[slot] && other.isParameter() && !other.isFrozen() && other.name().starts_with(module);
    });
}

} // namespace

void findDisconnections(Examination& examination)
{
    if (!hasTrainingGradients(examination, {Finding::Kind::Disconnected}))
        return;
    Debuggee& debuggee = examination.debuggee();
    const Program& program = debuggee.program();
    const Survey& survey = examination.shared<Survey>();
    CutFinder cuts(debuggee, survey.dependence());
    const std::vector<bool> getsGradient = survey.dependence().upstreamOf(program.loss(), &Edge::passesGradient);
    std::vector<Finding> findings;
    std::vector<Finding> notes;
    for (const Slot slot : program.withRespectTo()) {
        const Value& parameter = *program.slot(slot).value;
        const bool hasGradient = !std::holds_alternative<std::monostate>(debuggee.machine().gradient(slot));
        if (!parameter.isParameter() || parameter.isFrozen() || (getsGradient[slot] && hasGradient))
            continue;
        Finding finding{
            .kind = Finding::Kind::Disconnected, .value = parameter.id(), .title = "The parameter " + parameter.name()};
        const std::optional<Cut> cut = getsGradient[slot] ? std::nullopt : cuts.find(slot);
        const bool isOnPurpose =
            cut && aten::isFromNoGrad(*cut->node->node) && isWholeModuleCutOff(program, parameter, getsGradient);
        const bool decidesLength = cut && cuts.decidesLength(*cut);
        if (cut && !isOnPurpose && !decidesLength) {
            describeCut(debuggee, *cut, finding);
            findings.push_back(std::move(finding));
            continue;
        }
        finding.title += " gets no gradient";
        if (isOnPurpose)
            finding.cause = "Its module runs under no_grad.";
        else if (decidesLength)
            finding.cause = "It only decides a length, so it needs a loss of its own.";
        else if (cuts.affectsLoss(slot))
            finding.cause = "It feeds only branches and trips that these inputs do not take.";
        else
            finding.cause = "The loss does not depend on it.";
        notes.push_back(std::move(finding));
    }
    addGrouped(examination.diagnosis().findings, std::move(findings),
               [](const Finding& first, const Finding& other) { return first.node == other.node; });
    addGrouped(examination.diagnosis().notes, std::move(notes),
               [](const Finding& first, const Finding& other) { return first.cause == other.cause; });
}

} // namespace backstep
