#include "core/diagnosis/remedies/Judge.h"

#include "core/base/Notices.h"
#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/Wording.h"
#include "core/diagnosis/reference/Reference.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// It changes numbers that were finite, so it may itself cause a fault elsewhere.
bool approximates(Cure cure)
{
    return cure == Cure::Epsilon || cure == Cure::Clamp;
}

bool changesLossOnPurpose(Cure cure)
{
    return cure == Cure::Logits || cure == Cure::SameShape;
}

/// Whether results that are right show by themselves that the finding has gone.
bool isProvedByResults(Cure cure)
{
    return !approximates(cure) && !changesLossOnPurpose(cure) && cure != Cure::Reconnection;
}

bool isOrHasMerged(const Finding& finding, const Finding& other)
{
    const auto isSame = [&](const Finding& one) {
        return one.kind == other.kind && one.node == other.node && one.position.pass == other.position.pass;
    };
    return isSame(finding) || std::ranges::any_of(finding.merged, isSame);
}

/// "loss is then -196.4", or nothing unless the first output is one number.
std::string describeFirstOutput(const Results& results)
{
    if (results.empty() || results.front().pass != Pass::Forward || results.front().tensor.count() != 1 ||
        isComplex(results.front().tensor.dtype()))
        return {};
    return fmt::format("The output is then {}. ", wording::number(results.front().tensor.item()));
}

std::string describeAgreement(Cure cure, const Assessment& assessment, const Summarized& reference)
{
    if (changesLossOnPurpose(cure))
        return "The finding goes, and no other comes.";
    if (cure == Cure::Reconnection)
        return "The gradient arrives, and no output changes.";
    if (!assessment.isRight)
        return "The finding goes, and no result gets worse.";
    const std::string nearness =
        assessment.error == 0 ? "equal to float64's" : fmt::format("within {:.1g} of float64", assessment.error);
    if (reference.countNonFinite() == 0)
        return fmt::format("All outputs and gradients are finite, and {}.", nearness);
    return fmt::format("All outputs and gradients are finite. Float64 fails too, but where it does not they are {}.",
                       nearness);
}

Summarized summarized(Results results, Debuggee& debuggee)
{
    std::vector<Datum> data;
    std::ranges::transform(results, std::back_inserter(data), &Result::tensor);
    Summarized all{std::move(results)};
    for (const std::optional<Summary>& summary : debuggee.summarize(data))
        all.summaries.push_back(summary.value_or(Summary()));
    return all;
}

bool hasFiniteElements(const Summary& summary)
{
    return summary.isFinite() || summary.min <= summary.max;
}

} // namespace

Judge::Judge(Examination& examination, DType narrowest, bool mayDiagnoseCopies)
    : m_examination(examination),
      m_narrowest(narrowest),
      m_mayDiagnoseCopies(mayDiagnoseCopies),
      m_own(summarized(examination.shared<OwnResults>().results, examination.debuggee())),
      m_reference(summarized(examination.shared<Reference>().results(), examination.debuggee()))
{
}

bool Judge::isWorthTrying(Cure cure, const Finding& finding) const
{
    if (cure == Cure::WiderType && finding.kind == Finding::Kind::NonFinite)
        return m_reference.countNonFinite() < m_own.countNonFinite();
    // If float64 fails too, the operand is truly out of the domain, and a clamp would hide that.
    if (cure == Cure::Clamp)
        return m_reference.outputs().countNonFinite() == 0;
    return cure != Cure::Epsilon || std::ranges::all_of(m_reference.outputs().summaries, hasFiniteElements);
}

Ruling Judge::rule(const Proposal& proposal, const Finding& finding) const
{
    if (!m_mayDiagnoseCopies && !isProvedByResults(proposal.cure))
        return {Ruling::Kind::Undecided};
    try {
        return ruleOn(applyEdit(m_examination.project(), proposal.edit).project, proposal.cure, finding);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error&) {
        return {};
    }
}

Ruling Judge::ruleOn(const Project& edited, Cure cure, const Finding& finding) const
{
    Trial trial = runTrial(m_examination, edited);
    const Summarized tried = summarized(std::move(trial.results), m_examination.debuggee());
    if (!trial.whyNot.empty() || tried.countNonFinite() > m_own.countNonFinite())
        return {};
    Assessment assessment;
    if (cure == Cure::Reconnection)
        assessment = assess(tried.outputs(), m_own.outputs(), m_reference.outputs().results, m_narrowest);
    else if (!changesLossOnPurpose(cure))
        assessment = assess(tried, m_own, m_reference.results, m_narrowest);
    if (assessment.isHarmful)
        return {};
    const std::string outcome = describeFirstOutput(tried.results) + describeAgreement(cure, assessment, m_reference);
    if (!m_mayDiagnoseCopies)
        return {assessment.isRight && !assessment.hasNewZeros ? Ruling::Kind::Mends : Ruling::Kind::Undecided, outcome};

    const std::vector<Finding> left = findingsOf(edited);
    const Finding* uncovered = nullptr;
    for (const Finding& other : left) {
        const bool isInEdit = other.node >= m_examination.session().graph().nodeIdLimit();
        if (isInEdit || isOrHasMerged(finding, other))
            return {};
        const bool isOld = std::ranges::any_of(m_examination.diagnosis().findings,
                                               [&](const Finding& old) { return isOrHasMerged(old, other); });
        uncovered = uncovered || isOld ? uncovered : &other;
    }
    // Results that are still wrong need another finding to account for them.
    if ((!assessment.isRight && left.empty()) || (uncovered && !isProvedByResults(cure)))
        return {};
    if (uncovered)
        return {Ruling::Kind::Uncovers, fmt::format("{} It has hidden another fault: {}.", outcome, uncovered->title)};
    return {Ruling::Kind::Mends, outcome};
}

std::vector<Finding> Judge::findingsOf(const Project& edited) const
{
    Session session(edited.graph, edited.inputs, m_examination.session().internals().device, edited.options);
    std::vector<Finding> findings;
    withNotices([](const std::string&) {},
                [&] {
                    findings =
                        diagnose(session, {.promises = m_examination.options().promises, .explains = false}).findings;
                });
    return findings;
}

} // namespace backstep
