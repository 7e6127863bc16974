#include "app/output/CheckReport.h"

#include "app/output/Console.h"
#include "app/output/Table.h"
#include "app/output/TensorReport.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

using Verdict = InputCheck::Verdict;

/// The shown gradient may be this far from the one in float64 before that is worth a remark.
constexpr double notableRounding = 1e-2;

std::string_view verdictName(Verdict verdict)
{
    switch (verdict) {
    case Verdict::Agrees: return "agrees";
    case Verdict::Differs: return "differs";
    case Verdict::Undecided: break;
    }
    return "undecided";
}

std::string describeMismatch(const InputCheck::Mismatch& mismatch)
{
    return fmt::format("{} the gradient is {}, the differences give {}",
                       mismatch.index ? "at " + formatDims(*mismatch.index) : "along a random direction",
                       formatReal(mismatch.gradient, 6), formatReal(mismatch.difference, 6));
}

std::string remarkOn(const InputCheck& check)
{
    if (check.mismatch)
        return describeMismatch(*check.mismatch);
    std::string remark;
    if (check.notSmooth > 0)
        remark = fmt::format("{} not smooth", check.notSmooth);
    if (check.tooSmall > 0)
        remark += fmt::format("{}{} too small to measure", remark.empty() ? "" : ", ", check.tooSmall);
    return remark;
}

bool hasDetach(const Graph& graph)
{
    bool found = false;
    forEachNode(*graph.root(), [&](const Node& node) { found = found || node.op() == "detach"; });
    return found;
}

std::string customGradientsIn(const Graph& graph)
{
    std::vector<std::string> names;
    forEachNode(*graph.root(), [&](const Node& node) {
        if (node.op() == op::CustomGradient)
            names.push_back(withControlsEscaped(node.name()));
    });
    constexpr std::size_t mostNamed = 4;
    const std::string more = names.size() > mostNamed ? fmt::format(" and {} more", names.size() - mostNamed) : "";
    names.resize(std::min(names.size(), mostNamed));
    return fmt::format("{}{}", fmt::join(names, ", "), more);
}

std::string conclusion(const Graph& graph, const std::vector<InputCheck>& checks)
{
    const auto any = [&](auto test) { return std::ranges::any_of(checks, test); };
    std::string text;
    if (any([](const InputCheck& check) { return check.notSmooth > 0; }))
        text += "Not smooth: at a kink, a jump or a change of trip count, or in chaos, differences prove nothing.\n";
    if (hasDetach(graph) && anyDiffers(checks))
        text += "The graph has a detach, which finite differences see through.\n";
    if (const std::string custom = customGradientsIn(graph); !custom.empty() && anyDiffers(checks))
        text += fmt::format(
            "The graph has a custom gradient ({}). Finite differences measure its forward block, so they differ from a "
            "backward block that is wrong, and also from one that is meant as a stand-in.\n",
            custom);
    if (any([](const InputCheck& check) { return std::isnan(check.rounding) || check.rounding > notableRounding; }))
        text += "The gradients above are far from those in float64; `backstep compare --against cpu:float64` finds "
                "where the two part.\n";
    return text;
}

} // namespace

StyledText reportCheck(const Graph& graph, const std::vector<InputCheck>& checks)
{
    constexpr auto right = Table::Align::Right;
    Table table({{"check"}, {"verdict"}, {"probes", right}, {"error", right}, {"rounding", right}, {"remark"}});
    for (const InputCheck& check : checks) {
        const TextStyle style = check.mismatch ? TextStyle::Problem : TextStyle::Plain;
        table.addRow({{check.name, TextStyle::Name},
                      {std::string(verdictName(check.verdict())), style},
                      {fmt::format("{}/{}", check.agreed, check.probes)},
                      {check.agreed > 0 ? fmt::format("{:.1e}", check.error) : ""},
                      {fmt::format("{:.1e}", check.rounding)},
                      {remarkOn(check)}});
    }
    StyledText text = table.toText();
    const std::string remarks = conclusion(graph, checks);
    return remarks.empty() ? text : text.add("\n" + remarks, TextStyle::Muted);
}

Json checkToJson(const std::vector<InputCheck>& checks)
{
    Json inputs = Json::array();
    for (const InputCheck& check : checks) {
        Json& json = inputs.emplace_back();
        json["name"] = check.name;
        json["verdict"] = verdictName(check.verdict());
        json["probes"] = check.probes;
        json["agreed"] = check.agreed;
        json["not_smooth"] = check.notSmooth;
        json["too_small"] = check.tooSmall;
        json["error"] = numberToJson(check.error);
        json["rounding"] = numberToJson(check.rounding);
        if (const auto& mismatch = check.mismatch) {
            json["mismatch"] = {{"index", mismatch->index ? Json(*mismatch->index) : Json()},
                                {"gradient", numberToJson(mismatch->gradient)},
                                {"difference", numberToJson(mismatch->difference)}};
        }
    }
    return {{"differs", anyDiffers(checks)}, {"inputs", inputs}};
}

} // namespace backstep
