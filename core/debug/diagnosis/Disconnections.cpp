#include "core/debug/diagnosis/Disconnections.h"

#include "core/debug/diagnosis/Dependence.h"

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

/// The first node that ran, and that stops a gradient on its way from the loss to `parameter`.
const Program::NodeInfo* findCut(Debuggee& debuggee, const Dependence& dependence, Slot parameter,
                                 const std::vector<bool>& affectsLoss)
{
    const std::vector<bool> smoothlyAffected = dependence.downstreamOf(parameter, passesGradient);
    for (Slot slot = 0; slot < countOf(smoothlyAffected); ++slot) {
        if (!smoothlyAffected[slot])
            continue;
        for (const Edge& edge : dependence.edgesFrom(slot)) {
            if (!edge.isSmooth && readsElements(edge) && affectsLoss[edge.to] &&
                debuggee.recorder().firstEntry(edge.block))
                return edge.node;
        }
    }
    return nullptr;
}

void describeCut(Debuggee& debuggee, const Program::NodeInfo& cut, Finding& finding)
{
    const Program::SlotInfo& result = debuggee.program().slot(cut.outputs.front());
    finding.position = debuggee.recorder().firstEntry(result.block).value_or(Position());
    finding.position.levels.back().index = result.definedAt;
    finding.node = cut.node->id();
    finding.title += " is cut off by " + cut.node->op();
    finding.cause = fmt::format("It affects the loss only through {}, which passes no gradient, so training will "
                                "never change it.",
                                describeNode(*cut.node));
    finding.remedy = cut.node->op() == "detach"
                         ? "Remove the detach, or freeze the parameter if it is not meant to learn."
                         : "Use a smooth stand-in or a straight-through estimator, x + detach(f(x) - x), or freeze the "
                           "parameter if it is not meant to learn.";
}

} // namespace

void findDisconnections(Debuggee& debuggee, Diagnosis& diagnosis)
{
    const Program& program = debuggee.program();
    const Dependence dependence(program);
    const std::vector<bool> affectsLoss = dependence.upstreamOf(program.loss(), readsElements);
    const std::vector<bool> getsGradient = dependence.upstreamOf(program.loss(), passesGradient);
    for (const Slot slot : program.withRespectTo()) {
        const Value& parameter = *program.slot(slot).value;
        const bool hasGradient = !std::holds_alternative<std::monostate>(debuggee.machine().gradient(slot));
        if (!parameter.isParameter() || (getsGradient[slot] && hasGradient))
            continue;
        const bool isFrozen = parameter.stored().value_or(Stored()).isFrozen;
        Finding finding{.kind = Finding::Kind::Disconnected,
                        .value = parameter.id(),
                        .title = (isFrozen ? "The frozen parameter " : "The parameter ") + parameter.name()};
        const Program::NodeInfo* cut = getsGradient[slot] ? nullptr : findCut(debuggee, dependence, slot, affectsLoss);
        if (cut) {
            describeCut(debuggee, *cut, finding);
        } else {
            finding.title += " gets no gradient";
            if (affectsLoss[slot])
                finding.cause = "It feeds only branches and trips that these inputs do not take.";
            else
                finding.cause = parameter.uses().empty() ? "Nothing uses it." : "The loss does not depend on it.";
        }
        (cut && !isFrozen ? diagnosis.findings : diagnosis.notes).push_back(std::move(finding));
    }
}

} // namespace backstep
