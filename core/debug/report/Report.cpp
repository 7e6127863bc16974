#include "core/debug/report/Report.h"

#include "core/debug/report/SourceLines.h"
#include "core/ir/DebugInfo.h"
#include "core/tensor/Digits.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace backstep {
namespace {

/// The name that an unrolled file gave the node or value on these trips, or else its own.
template <typename Named>
const std::string& formerName(const Named& named, const std::map<std::string, Instance, std::less<>>& formerNames,
                              const Dims& trips)
{
    for (const auto& [name, instance] : formerNames) {
        if (instance.id == named.id() && std::ranges::mismatch(instance.trips, trips).in1 == instance.trips.end())
            return name;
    }
    return named.name();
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

Json textOrNull(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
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
    if (isComplex(tensor.dtype())) {
        const std::vector<double> parts = tensor.asPairs().toDoubles();
        for (std::size_t part = 0; part < parts.size(); part += 2)
            elements.push_back(Json::array({numberToJson(parts[part]), numberToJson(parts[part + 1])}));
    } else if (isFloat(tensor.dtype())) {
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
    json["node"] = node ? textOrNull(formerName(*node, graph.debugInfo().formerNames->nodes, place.trips())) : Json();
    json["source"] = node ? textOrNull(node->provenance().location()) : Json();
    if (const std::string_view line = node ? sourceLineOf(*node) : ""; !line.empty())
        json["source_text"] = line;
    return json;
}

const std::string& nameOnTrips(const Value& value, const Dims& trips)
{
    return formerName(value, value.node()->graph()->debugInfo().formerNames->values, trips);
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

} // namespace backstep
