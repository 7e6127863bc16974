#include "core/debug/report/Report.h"

#include "core/debug/report/SourceLines.h"
#include "core/formats/arrays/GivenValue.h"
#include "core/ir/DebugInfo.h"
#include "core/tensor/Digits.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

Json textOrNull(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
}

/// The name that an unrolled file gave the node or value on these trips, or else its own.
template <typename Named>
const std::string& nameOnTrips(const Named& named, const std::map<std::string, Instance, std::less<>>& formerNames,
                               const Dims& trips)
{
    for (const auto& [name, instance] : formerNames) {
        if (instance.id == named.id() && std::ranges::mismatch(instance.trips, trips).in1 == instance.trips.end())
            return name;
    }
    return named.name();
}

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

std::string_view passName(Pass pass)
{
    return pass == Pass::Forward ? "forward" : "backward";
}

std::string formatNumber(double number, DType dtype)
{
    if (std::isnan(number))
        return "nan";
    if (dtype == DType::Bool)
        return number != 0 ? "true" : "false";
    return fmt::format("{}", shortestDecimal(number, dtype));
}

Json numberToJson(double number)
{
    if (std::isnan(number))
        return "nan";
    if (std::isinf(number))
        return number > 0 ? "inf" : "-inf";
    return number;
}

Json elementsToJson(const Tensor& tensor)
{
    Json elements = Json::array();
    if (isFloat(tensor.dtype())) {
        for (const double element : tensor.toDoubles())
            elements.push_back(numberToJson(element));
    } else if (tensor.dtype() == DType::UInt64) {
        for (const std::int64_t element : tensor.toInts())
            elements.push_back(static_cast<std::uint64_t>(element));
    } else {
        for (const std::int64_t element : tensor.toInts())
            elements.push_back(tensor.dtype() == DType::Bool ? Json(element != 0) : Json(element));
    }
    return elements;
}

std::string writeJson(const Json& json, int indent)
{
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json toJson(const Graph& graph, const Position& position, const Node* node)
{
    const Place place = placeOf(graph, position);
    Json json;
    json["phase"] = passName(position.pass);
    json["iterations"] = place.trips();
    json["loops"] = Json::array();
    for (const Place::Loop& loop : place.loops)
        json["loops"].push_back(loop.node->name());
    json["op"] = node ? textOrNull(node->op()) : Json();
    json["source_op"] = node ? textOrNull(node->provenance().sourceOp) : Json();
    json["node"] = node ? textOrNull(nameOnTrips(*node, graph.debugInfo().formerNames->nodes, place.trips())) : Json();
    json["source"] = node ? textOrNull(node->provenance().location()) : Json();
    if (const std::string_view line = node ? sourceLineOf(*node) : ""; !line.empty())
        json["source_text"] = line;
    return json;
}

Json stackToJson(const Node& node)
{
    Json frames = Json::array();
    for (const SourceLine& frame : stackOf(node)) {
        frames.push_back({{"function", frame.function}, {"source", frame.location()}});
        if (const std::string_view text = textOfLine(*node.graph(), frame.file, frame.line); !text.empty())
            frames.back()["source_text"] = text;
    }
    return frames;
}

Json toJson(const Graph& graph, const Finding& finding)
{
    Json json;
    json["kind"] = kindName(finding.kind);
    json.update(toJson(graph, finding.position, blamedNode(graph, finding)));
    if (const Node* node = blamedNode(graph, finding); node && node->provenance().stack)
        json["stack"] = stackToJson(*node);
    if (const Value* value = finding.value ? graph.value(*finding.value) : nullptr) {
        json["value"] =
            nameOnTrips(*value, graph.debugInfo().formerNames->values, placeOf(graph, finding.position).trips());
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
