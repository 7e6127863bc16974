#include "core/diagnosis/precision/Description.h"

#include "core/debug/report/Report.h"
#include "core/diagnosis/Wording.h"
#include "core/diagnosis/reference/Discrepancy.h"

#include <cmath>

namespace backstep {
namespace {

struct LossNames {
    std::string_view mechanism;
    std::string_view title;
};

LossNames namesOf(Loss loss)
{
    switch (loss) {
    case Loss::Overflow: return {"overflow", "Hidden overflow"};
    case Loss::Merge: return {"merged_by_cast", "Numbers merged"};
    case Loss::Underflow: return {"underflow", "Underflow"};
    case Loss::Cancellation: return {"cancellation", "Cancellation"};
    case Loss::Absorption: return {"absorption", "Small terms lost"};
    case Loss::Rounding: break;
    }
    return {"rounding", "Rounding magnified"};
}

/// "45%", "0.03%", "a factor of 200"
std::string errorInWords(double error)
{
    if (error >= 10)
        return std::isfinite(error) ? fmt::format("a factor of {:.3g}", error) : "more than its size";
    if (error < 1e-4)
        return "under 0.01%";
    return error >= 0.1 ? fmt::format("{:.0f}%", 100 * error) : fmt::format("{:.2g}%", 100 * error);
}

std::string howItIsLost(const Symptom& symptom)
{
    const std::string_view dtype = dtypeName(symptom.dtype);
    const Dims& index = symptom.element.index;
    const std::string what = fmt::format("{}{}", symptom.element.pass == Pass::Forward ? "The result" : "The gradient",
                                         symptom.total > 1 ? " at element " + formatDims(index) : "");
    const std::string both =
        fmt::format("{} is {}, and {} in float64", what, wording::number(symptom.own), wording::number(symptom.wide));
    const auto term = [&](int which) { return formatNumber(symptom.operands.at(which), symptom.dtype); };
    switch (symptom.loss) {
    case Loss::Overflow:
        return fmt::format("{}: {} ends at {:.5g}. No Inf reaches a result, but wrong numbers do.", both, dtype,
                           traitsOf(symptom.dtype).largest);
    case Loss::Merge:
        return fmt::format("{} and {} both become {} in {}.", symptom.operands.front(), symptom.operands.back(),
                           symptom.own, dtype);
    case Loss::Underflow:
        return fmt::format("{}: {} loses its digits below {:.2g}.", both, dtype, leastNormalOf(symptom.dtype));
    case Loss::Cancellation:
        if (symptom.operands.empty())
            return fmt::format("{}: it is what remains of far larger terms, which {} has rounded.", both, dtype);
        return fmt::format("{}: its terms {} and {} agree in nearly all the digits of {}.", both, term(0), term(1),
                           dtype);
    case Loss::Absorption:
        if (symptom.operands.empty())
            return fmt::format("{}: it is added up over the trips in {}, where each part is too small for the sum.",
                               both, dtype);
        return fmt::format("{} has the terms {} and {}, and loses the smaller in {}.", what, term(0), term(1), dtype);
    case Loss::Rounding: break;
    }
    return fmt::format("{}: the operator magnifies what {} has rounded.", both, dtype);
}

std::string whatIsSpoiled(const Results& own, const std::vector<Deviation>& spoiled)
{
    const Deviation& worst = *std::ranges::max_element(spoiled, {}, [&](const Deviation& deviation) {
        return std::pair(own[deviation.index].pass == Pass::Forward, deviation.error);
    });
    return fmt::format("{} is off by {}", own[worst.index].label(), errorInWords(worst.error));
}

std::string whatWasTried(const Proof& proof)
{
    if (proof.widened.empty())
        return ", and this node alone does that to a model in float64.";
    const std::size_t others = proof.widened.size() - 1;
    return fmt::format(". With this node{} in {}, the error is {}.",
                       others > 0 ? fmt::format(" and {} more", others) : "", dtypeName(proof.wideType),
                       errorInWords(proof.errorWhenWidened));
}

Finding findingOn(const Results& own, const std::vector<Deviation>& spoiled)
{
    Finding finding{.kind = Finding::Kind::Precision};
    for (const Deviation& deviation : spoiled)
        finding.reaches.push_back(own[deviation.index].label());
    finding.evidence.push_back({"error", std::ranges::max(spoiled, {}, &Deviation::error).error});
    return finding;
}

} // namespace

Finding describeLoss(const Suspect& suspect, const Proof& proof, const Results& own,
                     const std::vector<Deviation>& spoiled)
{
    const Symptom& symptom = *suspect.symptom;
    const Graph& graph = *symptom.node->graph();
    Finding finding = findingOn(own, spoiled);
    finding.mechanism = namesOf(symptom.loss).mechanism;
    finding.position = symptom.element.position;
    finding.node = symptom.node->id();
    finding.element = symptom.element;
    finding.title = fmt::format("{} in {}, {}", namesOf(symptom.loss).title, symptom.node->op(),
                                wording::moment(placeOf(graph, finding.position)));
    finding.cause = fmt::format("{} So {}{}", howItIsLost(symptom), whatIsSpoiled(own, spoiled), whatWasTried(proof));
    forEachNode(*graph.root(), [&](const Node& node) {
        if (proof.widened.contains(node.id()))
            finding.path.push_back(node.id());
    });
    std::vector<Fact>& facts = finding.evidence;
    facts.insert(facts.end(), {{"dtype", std::string(dtypeName(symptom.dtype))},
                               {"computed", symptom.own},
                               {"in_float64", symptom.wide},
                               {"elements", symptom.count},
                               {"of_elements", symptom.total},
                               {"nodes_alike", std::ssize(suspect.losers)}});
    if (proof.errorAlone)
        facts.push_back({"error_of_node_alone", *proof.errorAlone});
    if (!proof.widened.empty()) {
        facts.insert(facts.end(), {{"wide_type", std::string(dtypeName(proof.wideType))},
                                   {"error_when_widened", proof.errorWhenWidened}});
    }
    return finding;
}

Finding describeDrift(const Results& own, const std::vector<Deviation>& spoiled)
{
    Finding note = findingOn(own, spoiled);
    note.position = Position::end();
    note.title = "The results are sensitive to rounding";
    note.cause = fmt::format("Beside float64, {}, and no one node is to blame. Rounding adds up over many nodes, "
                             "a near tie falls the other way, or the model is chaotic.",
                             whatIsSpoiled(own, spoiled));
    return note;
}

} // namespace backstep
