#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/detectors/Common.h"
#include "core/diagnosis/detectors/FirstSteps.h"
#include "core/diagnosis/detectors/ZeroCauses.h"
#include "core/diagnosis/survey/Probing.h"

namespace backstep {
namespace {

using CauseKind = ZeroCause::Kind;

/// The trainable parameters whose gradient is all zeros, though the graph gives them a way to the loss. Those that
/// lost it to rounding, or to a gradient that vanishes, have been explained already.
std::vector<Slot> parametersAtZero(Examination& examination)
{
    const Program& program = examination.debuggee().program();
    const Survey& survey = examination.shared<Survey>();
    std::set<std::string> explained;
    for (const Finding& finding : examination.diagnosis().findings) {
        if (finding.kind == Finding::Kind::Precision || finding.kind == Finding::Kind::Vanishing)
            explained.insert(finding.reaches.begin(), finding.reaches.end());
    }
    const std::vector<bool> hasWay = survey.dependence().upstreamOf(program.loss(), &Dependence::Edge::passesGradient);
    std::vector<Slot> parameters;
    std::ranges::copy_if(examination.shared<Roles>().learners(), std::back_inserter(parameters), [&](Slot slot) {
        const Value& value = *program.slot(slot).value;
        return !value.isFrozen() && hasWay[slot] && survey[slot].gradient.isZero() &&
               elementCount(survey.sizesOf(slot)) > 0 && !explained.contains("grad " + value.name());
    });
    return parameters;
}

std::string describeRange(const Summary& summary)
{
    return summary.min == summary.max ? fmt::format("is {:.3g}", summary.min)
                                      : fmt::format("lies between {:.3g} and {:.3g}", summary.min, summary.max);
}

class ZeroWording {
public:
    explicit ZeroWording(Examination& examination)
        : m_program(examination.debuggee().program()), m_survey(examination.shared<Survey>())
    {
    }

    Finding fault(Slot parameter, const ZeroCause& cause) const
    {
        Finding finding = about(parameter, cause);
        const std::string& witness = nameOf(cause.witness);
        const Survey::Measure& seen = m_survey[cause.witness].value;
        const std::string subject = cause.node ? operatorInModule(*cause.node->node) : witness;
        finding.title = fmt::format("The gradient of {} turns to zero in {}", nameOf(parameter), subject);
        std::tie(finding.mechanism, finding.cause) = explain(cause);
        finding.cause += " The parameter has no other way to the loss, so it cannot learn.";
        finding.evidence = {{"operand", witness},
                            {"operand_shape", m_survey.sizesOf(cause.witness)},
                            {"operand_range", std::vector{seen.summary.min, seen.summary.max}}};
        if (m_survey[cause.witness].layout && !m_program.isLiteral(cause.witness))
            finding.element = {positionOf(m_program, cause.witness, seen.trips, Pass::Forward),
                               m_program.slot(cause.witness).value->id(), Pass::Forward,
                               Dims(m_survey.sizesOf(cause.witness).size())};
        finding.path = cause.path;
        return finding;
    }

    /// For a harmless cause, and for a fault that the first steps of training have ended.
    Finding note(Slot parameter, const ZeroCause& cause) const
    {
        Finding finding = about(parameter, cause);
        finding.title = fmt::format("The gradient of {} is zero", nameOf(parameter));
        if (cause.isFault()) {
            finding.mechanism = "first_step";
            finding.title += " for now";
            finding.cause = "That ends once the other parameters have taken a step.";
        } else {
            std::tie(finding.mechanism, finding.cause) = explain(cause);
        }
        return finding;
    }

private:
    const std::string& nameOf(Slot slot) const { return m_program.slot(slot).value->name(); }

    Finding about(Slot parameter, const ZeroCause& cause) const
    {
        Finding finding{.kind = Finding::Kind::ZeroGradient,
                        .position = Position::end(),
                        .value = m_program.slot(parameter).value->id(),
                        .reaches = {"grad " + nameOf(parameter)}};
        if (cause.node) {
            const Slot result = cause.node->outputs.front();
            finding.node = cause.node->node->id();
            finding.position = positionOf(m_program, result, m_survey[result].gradient.trips, Pass::Backward);
        }
        return finding;
    }

    /// The mechanism, and the cause in words.
    std::pair<std::string, std::string> explain(const ZeroCause& cause) const
    {
        const auto range = [&] { return describeRange(m_survey[cause.witness].value.summary); };
        switch (cause.kind) {
        case CauseKind::FlatActivation:
            return {"flat_activation", fmt::format("Its operand {}, where it is flat.", range())};
        case CauseKind::Clamp:
            return {"outside_clamp", fmt::format("Its operand {}, where the bound takes its place.", range())};
        case CauseKind::OneElement:
            return {"one_element", fmt::format("Its operand is {}, and each element is normalised on its own, so the "
                                               "result is constant.",
                                               formatDims(m_survey.sizesOf(cause.witness)))};
        case CauseKind::ZeroFactor:
            return {"zero_factor", m_program.isLiteral(cause.witness)
                                       ? "A factor is the constant 0."
                                       : fmt::format("A factor is 0 because {} is, and stays so when the other "
                                                     "parameters take a step.",
                                                     nameOf(cause.witness))};
        case CauseKind::CancellingPaths:
            return {"cancelling_paths", m_survey[cause.witness].value.isZero()
                                            ? "Its operands cancel exactly, so its result is always 0."
                                            : fmt::format("The gradients that come to {} by different ways cancel "
                                                          "exactly.",
                                                          nameOf(cause.witness))};
        case CauseKind::Selection: return {"not_selected", "Nothing in these inputs selects it. Other data may."};
        case CauseKind::CancellingTerms:
            return {"cancelling_terms", "It is added to elements of which only the differences count."};
        case CauseKind::ConstantSum:
            return {"constant_sum", "The loss adds up a normalised result, and such a sum never changes."};
        case CauseKind::Underflow: return {"underflow", "The gradient has shrunk to nothing before it arrives."};
        }
        return {};
    }

    const Program& m_program;
    const Survey& m_survey;
};

} // namespace

void findZeroGradients(Examination& examination)
{
    if (!hasSoundGradients(examination, Finding::Kind::ZeroGradient))
        return;
    ZeroCauses finder(examination);
    std::map<Slot, ZeroCause> causes;
    std::set<Slot> suspects;
    for (const Slot parameter : parametersAtZero(examination)) {
        if ((causes[parameter] = finder.of(parameter)).isFault())
            suspects.insert(parameter);
    }
    const std::optional<std::set<Slot>> stuck =
        suspects.empty() ? suspects : stuckAfterFirstSteps(examination, suspects);

    const ZeroWording words(examination);
    const Survey& survey = examination.shared<Survey>();
    std::vector<Finding> findings;
    std::vector<Finding> notes;
    for (const auto& [parameter, cause] : causes) {
        // Without the experiment, a factor that has a gradient of its own is taken to move.
        const bool willMove = !stuck && cause.kind == CauseKind::ZeroFactor &&
                              examination.shared<Roles>().isLearned(cause.witness) &&
                              survey[cause.witness].gradient.isNonZero();
        const bool isStuck = stuck ? stuck->contains(parameter) : cause.isFault() && !willMove;
        if (isStuck)
            findings.push_back(words.fault(parameter, cause));
        else
            notes.push_back(words.note(parameter, cause));
    }
    const Graph& graph = examination.session().graph();
    const auto haveOneMechanism = [](const Finding& first, const Finding& other) {
        return first.mechanism == other.mechanism;
    };
    addGrouped(examination.diagnosis().findings, std::move(findings), [&](const Finding& first, const Finding& other) {
        return first.node == other.node ||
               (haveOneMechanism(first, other) && areLayerCopies(graph, first.node, other.node));
    });
    addGrouped(examination.diagnosis().notes, std::move(notes), haveOneMechanism);
}

} // namespace backstep
