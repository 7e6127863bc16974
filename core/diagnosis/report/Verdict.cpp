#include "core/diagnosis/report/Verdict.h"

#include "core/debug/report/SourceLines.h"
#include "core/formats/arrays/GivenValue.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

const Node* blamedNode(const Graph& graph, const Finding& finding)
{
    return finding.node ? graph.node(*finding.node) : nullptr;
}

std::string describeBlamed(const Node& node)
{
    const Provenance& provenance = node.provenance();
    const std::string& op = provenance.sourceOp.empty() ? node.op() : provenance.sourceOp;
    std::string text = node.name() == op ? op : fmt::format("{} ({})", node.name(), op);
    if (!provenance.modulePath.empty())
        text += " in " + provenance.modulePath;
    if (!provenance.location().empty())
        text += " at " + provenance.location();
    return text;
}

void addDetail(StyledText& text, std::string_view label, const std::string& detail)
{
    if (!detail.empty())
        text.add(fmt::format("  {:<9}", label), TextStyle::Muted).add(detail + "\n");
}

StyledText describeFinding(const Graph& graph, const Finding& finding, std::string_view label, TextStyle style)
{
    StyledText text;
    text.add(fmt::format("{}: ", label), style).add(finding.title, TextStyle::Heading).add("\n");
    if (const Node* node = blamedNode(graph, finding)) {
        addDetail(text, "node", describeBlamed(*node));
        addDetail(text, "source", std::string(sourceLineOf(*node)));
    }
    addDetail(text, "cause", finding.cause);
    addDetail(text, "reaches", fmt::format("{}", fmt::join(finding.reaches, ", ")));
    addDetail(text, "try", finding.remedy);
    return text;
}

} // namespace

Json toJson(const Graph& graph, const Finding& finding)
{
    Json json;
    json["kind"] = kindName(finding.kind);
    json.update(toJson(graph, finding.position, blamedNode(graph, finding)));
    if (const Node* node = blamedNode(graph, finding); node && node->provenance().stack)
        json["stack"] = stackToJson(*node);
    if (const Value* value = finding.value ? graph.value(*finding.value) : nullptr) {
        json["value"] = nameOnTrips(*value, placeOf(graph, finding.position).trips());
        if (finding.kind == Finding::Kind::Disconnected || value->isParameter())
            json["parameter"] = value->name();
    }
    json["message"] = finding.cause.empty() ? finding.title : finding.title + ": " + finding.cause;
    json["reaches"] = finding.reaches;
    json["remedy"] = textOrNull(finding.remedy);
    if (finding.ratePerTrip)
        json["rate_per_trip"] = numberToJson(*finding.ratePerTrip);
    return json;
}

Json toJson(const Graph& graph, const Diagnosis& diagnosis)
{
    const auto listOf = [&](const std::vector<Finding>& findings) {
        Json list = Json::array();
        for (const Finding& finding : findings)
            list.push_back(toJson(graph, finding));
        return list;
    };
    Json json;
    json["findings"] = listOf(diagnosis.findings);
    json["notes"] = listOf(diagnosis.notes);
    json["made_up_inputs"] = diagnosis.madeUpInputs;
    return json;
}

std::string describeMadeUpInputs(const std::vector<std::string>& names)
{
    if (names.empty())
        return {};
    return fmt::format("This is for made-up inputs: {} {} random, and your own data may behave otherwise.",
                       listNames(names), names.size() == 1 ? "is" : "are");
}

StyledText toText(const Graph& graph, const Finding& finding)
{
    return describeFinding(graph, finding, kindName(finding.kind), TextStyle::Problem);
}

StyledText toText(const Graph& graph, const Diagnosis& diagnosis)
{
    StyledText text;
    const bool departs = std::ranges::count(diagnosis.notes, Finding::Kind::NotReproduced, &Finding::kind) > 0;
    if (diagnosis.findings.empty())
        text.add(departs ? "No faults found in the replay, but it differs from the recorded step.\n"
                         : "No faults found.\n");
    for (const Finding& finding : diagnosis.findings)
        text.add(text.spans.empty() ? "" : "\n").add(toText(graph, finding));
    for (const Finding& note : diagnosis.notes)
        text.add("\n").add(describeFinding(graph, note, "note", TextStyle::Muted));
    if (!diagnosis.madeUpInputs.empty()) {
        const bool isAllClear = diagnosis.findings.empty() && diagnosis.notes.empty();
        text.add(isAllClear ? "" : "\n").add(describeMadeUpInputs(diagnosis.madeUpInputs) + "\n", TextStyle::Heading);
    }
    return text;
}

} // namespace backstep
