#include "core/diagnosis/comparison/Comparison.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

std::string_view differenceName(Difference::Kind kind)
{
    switch (kind) {
    case Difference::Kind::Value: return "value";
    case Difference::Kind::Shape: return "shape";
    case Difference::Kind::Trips: return "trips";
    case Difference::Kind::Branch: return "branch";
    case Difference::Kind::Failure: break;
    }
    return "failure";
}

std::string whereIs(const Graph& graph, const RunSite& site)
{
    // The gradients of the model's inputs are compared once they are complete, so the last node is not to blame.
    const bool isOfInput = site.value && !site.node && site.position.pass == Pass::Backward;
    const Place place = placeOf(graph, site.position);
    if (isOfInput)
        return "the end of the backward pass";
    return site.node ? fmt::format("{}: {}", place.describeTrips(), describeNode(*graph.node(*site.node)))
                     : place.toString();
}

Json placeInRunToJson(const Graph& graph, const RunSite& site)
{
    Json json = toJson(graph, site.position, site.node ? graph.node(*site.node) : nullptr);
    json["value"] = site.value ? Json(graph.value(*site.value)->name()) : Json();
    return json;
}

Json differenceToJson(const Graph& first, const Graph& second, const Difference& difference)
{
    Json json;
    json["kind"] = differenceName(difference.kind);
    json.update(placeInRunToJson(first, difference.site));
    if (difference.element) {
        json["index"] = difference.element->index;
        json["first"] = numberToJson(difference.element->first);
        json["second"] = numberToJson(difference.element->second);
    }
    json["message"] = difference.message;
    if (difference.inSecond)
        json["in_second"] = placeInRunToJson(second, *difference.inSecond);
    if (!difference.consequence.empty())
        json["consequence"] = difference.consequence;
    return json;
}

RunSite siteOfEntry(const Graph& graph, const ErrorList::Entry& entry)
{
    const Value& value = *graph.value(entry.value);
    return {entry.position, value.isBlockInput() ? std::nullopt : std::optional(value.node()->id()), entry.value};
}

void addErrors(StyledText& text, const Graph& graph, const ErrorList& errors)
{
    text.add("\nThe relative error along the first model:\n", TextStyle::Heading);
    for (const ErrorList::Entry& entry : errors.entries()) {
        text.add(fmt::format("  {:8.1e}  {}{}", entry.error, entry.position.localPass() == Pass::Forward ? "" : "grad ",
                             graph.value(entry.value)->name()));
        text.add(entry.partner.empty() ? "" : " against " + entry.partner);
        text.add(fmt::format("  {}\n", whereIs(graph, siteOfEntry(graph, entry))), TextStyle::Muted);
    }
}

void addDifference(StyledText& text, const Graph& first, const Graph& second, const Difference& difference)
{
    text.add(whereIs(first, difference.site), TextStyle::Heading).add(fmt::format("\n  {}\n", difference.message));
    if (difference.inSecond)
        text.add("  In the second model that is at ")
            .add(whereIs(second, *difference.inSecond) + "\n", TextStyle::Heading);
    if (!difference.consequence.empty())
        text.add(fmt::format("  So {}\n", difference.consequence));
}

} // namespace

void ErrorList::include(Entry entry)
{
    const auto [place, isNew] = m_places.try_emplace({entry.value, entry.position.localPass()}, m_entries.size());
    if (isNew)
        m_entries.push_back(std::move(entry));
    else if (entry.error > m_entries[place->second].error)
        m_entries[place->second] = std::move(entry);
}

StyledText toText(const Graph& first, const Graph& second, const Comparison& comparison)
{
    const std::string counts =
        fmt::format("{} values and {} gradients", comparison.valueCount, comparison.gradientCount);
    StyledText text;
    if (comparison.difference) {
        addDifference(text.add("The runs part at ", TextStyle::Problem), first, second, *comparison.difference);
        if (comparison.drift)
            addDifference(text.add("They drift apart earlier, at "), first, second, *comparison.drift);
        text.add(fmt::format("  {} agree before that.\n", counts), TextStyle::Muted);
    } else {
        text.add(fmt::format("The runs agree: {} were compared.\n", counts));
    }
    for (const std::string& what : comparison.leftOut)
        text.add(fmt::format("Not compared: {}.\n", what));
    if (comparison.errors)
        addErrors(text, first, *comparison.errors);
    return text;
}

Json toJson(const Graph& first, const Graph& second, const Comparison& comparison)
{
    Json json;
    json["difference"] = comparison.difference ? differenceToJson(first, second, *comparison.difference) : Json();
    if (comparison.drift)
        json["drift"] = differenceToJson(first, second, *comparison.drift);
    json["values_compared"] = comparison.valueCount;
    json["gradients_compared"] = comparison.gradientCount;
    json["not_compared"] = comparison.leftOut;
    if (!comparison.errors)
        return json;
    json["errors"] = Json::array();
    for (const ErrorList::Entry& entry : comparison.errors->entries()) {
        Json& row = json["errors"].emplace_back(placeInRunToJson(first, siteOfEntry(first, entry)));
        row["error"] = numberToJson(entry.error);
        row["partner"] = textOrNull(entry.partner);
    }
    return json;
}

} // namespace backstep
