#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/Dependence.h"

namespace backstep {
namespace {

using Edge = Dependence::Edge;

bool readsElements(const Edge& edge)
{
    return !edge.readsOnlyType;
}

bool passesGradient(const Edge& edge)
{
    return edge.isSmooth && !edge.readsOnlyType;
}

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
        const std::vector<bool> smoothlyAffected = m_dependence.downstreamOf(parameter, passesGradient);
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

private:
    bool isCut(const Edge& edge)
    {
        return !edge.isSmooth && readsElements(edge) && affectsLoss(edge.to) &&
               m_debuggee.recorder().firstEntry(edge.block);
    }

    /// By slot. Many parameters share a cut, so the answers are kept.
    const std::vector<bool>& affectsLossAvoiding(const Program::NodeInfo* avoided)
    {
        const auto [entry, isNew] = m_upstream.try_emplace(avoided);
        if (isNew)
            entry->second = m_dependence.upstreamOf(m_debuggee.program().loss(), [&](const Edge& edge) {
                return readsElements(edge) && (!avoided || edge.node != avoided);
            });
        return entry->second;
    }

    Debuggee& m_debuggee;
    const Dependence& m_dependence;
    std::map<const Program::NodeInfo*, std::vector<bool>> m_upstream;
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

} // namespace

void findDisconnections(Examination& examination)
{
    Debuggee& debuggee = examination.debuggee();
    Diagnosis& diagnosis = examination.diagnosis();
    const Program& program = debuggee.program();
    const Dependence dependence(program);
    CutFinder cuts(debuggee, dependence);
    const std::vector<bool> getsGradient = dependence.upstreamOf(program.loss(), passesGradient);
    for (const Slot slot : program.withRespectTo()) {
        const Value& parameter = *program.slot(slot).value;
        const bool hasGradient = !std::holds_alternative<std::monostate>(debuggee.machine().gradient(slot));
        if (!parameter.isParameter() || (getsGradient[slot] && hasGradient))
            continue;
        const bool isFrozen = parameter.isFrozen();
        Finding finding{.kind = Finding::Kind::Disconnected,
                        .value = parameter.id(),
                        .title = (isFrozen ? "The frozen parameter " : "The parameter ") + parameter.name()};
        const std::optional<Cut> cut = getsGradient[slot] ? std::nullopt : cuts.find(slot);
        if (cut) {
            describeCut(debuggee, *cut, finding);
        } else {
            finding.title += " gets no gradient";
            if (cuts.affectsLoss(slot))
                finding.cause = "It feeds only branches and trips that these inputs do not take.";
            else
                finding.cause = parameter.uses().empty() ? "Nothing uses it." : "The loss does not depend on it.";
        }
        if (isFrozen)
            finding.mechanism.clear();
        (cut && !isFrozen ? diagnosis.findings : diagnosis.notes).push_back(std::move(finding));
    }
}

} // namespace backstep
