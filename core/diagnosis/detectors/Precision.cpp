#include "core/diagnosis/detectors/Detectors.h"

#include "core/diagnosis/precision/Description.h"
#include "core/diagnosis/reference/Discrepancy.h"
#include "core/diagnosis/reference/WideModel.h"
#include "core/diagnosis/survey/Roles.h"

namespace backstep {
namespace {

/// The outputs and the gradients that training uses, where they are far from float64.
std::vector<Deviation> spoiledResults(Examination& examination, const Results& own, std::vector<Deviation> deviations)
{
    constexpr double far = 0.1;
    const Roles& roles = examination.shared<Roles>();
    std::set<std::string_view> learners;
    for (const Slot slot : roles.learners())
        learners.insert(examination.debuggee().program().slot(slot).value->name());
    std::erase_if(deviations, [&](const Deviation& deviation) {
        const Result& result = own[deviation.index];
        const bool isTrainedWith =
            !roles.isQuantisedForInference() && (learners.empty() || learners.contains(result.name));
        return deviation.error <= far || (result.pass == Pass::Backward && !isTrainedWith);
    });
    return deviations;
}

/// Half precision always spoils some of the smallest gradients, which is not worth a word.
void noteDrift(Diagnosis& diagnosis, const Results& own, const std::vector<Deviation>& all,
               std::vector<Deviation> spoiled)
{
    constexpr double leastShare = 0.3;
    double largest = 0;
    for (const Deviation& deviation : all)
        largest = std::max(largest, own[deviation.index].pass == Pass::Backward ? deviation.referenceNorm : 0);
    std::erase_if(spoiled, [&](const Deviation& deviation) {
        return isZeroButForRounding(deviation.norm, deviation.referenceNorm) ||
               (own[deviation.index].pass == Pass::Backward && deviation.referenceNorm < leastShare * largest);
    });
    if (!spoiled.empty())
        diagnosis.notes.push_back(describeDrift(own, spoiled));
}

std::optional<Finding> blame(Examination& examination, const Results& own, const std::vector<Deviation>& spoiled)
{
    constexpr std::size_t mostSuspects = 4;
    // A wrong output is explained by the forward pass, at a third of the cost.
    const Pass pass = own[spoiled.front().index].pass;
    std::vector<Deviation> judged = spoiled;
    std::erase_if(judged, [&](const Deviation& deviation) { return own[deviation.index].pass != pass; });

    const Project wide = widenedTo(examination.project(), DType::Float64);
    Symptoms symptoms;
    const ValueDTypes dtypes =
        runInLockstep(examination, wide, pass, [&](const TwinStep& step) { symptoms.inspect(step); });
    std::vector<Suspect> suspects = suspectsAmong(symptoms);
    suspects.resize(std::min(suspects.size(), mostSuspects));

    Experiments experiments(examination, wide, dtypes, judged);
    for (const Suspect& suspect : suspects) {
        if (const std::optional<Proof> proof = experiments.convict(suspect))
            return describeLoss(suspect, *proof, own, spoiled);
    }
    std::erase_if(suspects, [](const Suspect& suspect) {
        return suspect.isOfRange() || suspect.symptom->element.pass == Pass::Backward;
    });
    const std::optional<Proof> proof = suspects.size() > 1 ? experiments.convictTogether(suspects) : std::nullopt;
    return proof ? std::optional(describeLoss(suspects.front(), *proof, own, spoiled)) : std::nullopt;
}

} // namespace

void findLostPrecision(Examination& examination)
{
    Diagnosis& diagnosis = examination.diagnosis();
    if (std::ranges::count(diagnosis.findings, Finding::Kind::NonFinite, &Finding::kind) > 0) {
        examination.skip(Finding::Kind::Precision, "the results are not finite");
        return;
    }
    const Reference& reference = examination.shared<Reference>();
    if (!reference.whyNot().empty()) {
        examination.skip(Finding::Kind::Precision, reference.whyNot());
        return;
    }
    const Results& own = examination.shared<OwnResults>().results;
    const std::vector<Deviation> deviations = deviationsOf(own, reference.results());
    const std::vector<Deviation> spoiled = spoiledResults(examination, own, deviations);
    if (spoiled.empty())
        return;
    try {
        if (std::optional<Finding> finding = blame(examination, own, spoiled))
            diagnosis.findings.push_back(std::move(*finding));
        else
            noteDrift(diagnosis, own, deviations, spoiled);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        examination.skip(
            Finding::Kind::Precision,
            fmt::format("the results differ from float64, but the search for the cause failed: {}", error.what()));
    }
}

} // namespace backstep
