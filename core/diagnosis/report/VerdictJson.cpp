#include "core/diagnosis/report/Verdict.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// The position and the node, and the value if there is one.
Json siteToJson(const Graph& graph, const Position& position, std::optional<NodeId> node, std::optional<ValueId> id)
{
    const Node* blamed = node ? graph.node(*node) : nullptr;
    Json json = toJson(graph, position, blamed);
    if (blamed && !blamed->provenance().modulePath.empty())
        json["module"] = blamed->provenance().modulePath;
    if (const Value* value = id ? graph.value(*id) : nullptr) {
        json["value"] = nameOnTrips(*value, placeOf(graph, position).trips());
        if (value->isParameter())
            json["parameter"] = value->name();
    }
    return json;
}

/// What a merged finding has too.
Json headlineToJson(const Graph& graph, const Finding& finding)
{
    Json json;
    json["kind"] = kindName(finding.kind);
    json.update(siteToJson(graph, finding.position, finding.node, finding.value));
    if (finding.kind == Finding::Kind::Disconnected && finding.value)
        json["parameter"] = graph.value(*finding.value)->name();
    json["message"] = finding.cause.empty() ? finding.title : finding.title + ": " + finding.cause;
    return json;
}

struct FactToJson {
    Json operator()(double number) const { return numberToJson(number); }
    Json operator()(const std::vector<double>& numbers) const
    {
        Json list = Json::array();
        std::ranges::transform(numbers, std::back_inserter(list), numberToJson);
        return list;
    }
    Json operator()(const auto& other) const { return other; }
};

Json mendToJson(const Mend& mend)
{
    Json json{{"edit", mend.edit.label}, {"outcome", mend.outcome}};
    if (const std::optional<Mend::Patch>& patch = mend.patch)
        json["patch"] = {{"source", patch->location},
                         {"before", patch->before},
                         {"after", patch->after},
                         {"whole_line", patch->isWholeLine}};
    return json;
}

} // namespace

Json toJson(const Graph& graph, const Finding& finding)
{
    Json json = headlineToJson(graph, finding);
    if (const Node* node = finding.node ? graph.node(*finding.node) : nullptr; node && node->provenance().stack)
        json["stack"] = stackToJson(*node);
    json["reaches"] = finding.reaches;
    json["remedy"] = textOrNull(finding.remedy);
    if (finding.ratePerTrip)
        json["rate_per_trip"] = numberToJson(*finding.ratePerTrip);
    json["mechanism"] = textOrNull(finding.mechanism);
    if (const std::optional<Element>& element = finding.element)
        json["element"] = {{"value", graph.value(element->value)->name()},
                           {"is_gradient", element->pass == Pass::Backward},
                           {"index", element->index}};
    json["evidence"] = Json::object();
    for (const Fact& fact : finding.evidence)
        json["evidence"][fact.name] = std::visit(FactToJson(), fact.value);
    json["because"] = Json::array();
    for (const Cause& cause : finding.because) {
        Json link = siteToJson(graph, cause.position, cause.node, cause.value);
        link["message"] = cause.text;
        link["mechanism"] = textOrNull(cause.mechanism);
        json["because"].push_back(std::move(link));
    }
    json["rows"] = Json::array();
    for (const InputRows& rows : finding.rows)
        json["rows"].push_back(
            {{"input", rows.input}, {"axis", rows.axis}, {"rows", rows.rows}, {"data_rows", rows.dataRows}});
    json["tried"] = finding.mend ? mendToJson(*finding.mend) : Json();
    json["merged"] = Json::array();
    for (const Finding& other : finding.merged)
        json["merged"].push_back(headlineToJson(graph, other));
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
    json["checked"] = Json::array();
    json["not_checked"] = Json::array();
    for (const Diagnosis::Check& check : diagnosis.checks) {
        if (check.whyNot.empty())
            json["checked"].push_back(kindName(check.kind));
        else
            json["not_checked"].push_back({{"kind", kindName(check.kind)}, {"reason", check.whyNot}});
    }
    json["interrupted"] = diagnosis.wasInterrupted;
    json["made_up_inputs"] = diagnosis.madeUpInputs;
    return json;
}

} // namespace backstep
