#pragma once

#include "core/debug/report/StyledText.h"
#include "core/debug/session/Session.h"

#include <nlohmann/json_fwd.hpp>

/// Numbers and positions as people and scripts read them. The JSON is a promise: only add to it.
namespace backstep {

using Json = nlohmann::ordered_json;

/// "forward"
std::string_view passName(Pass pass);

/// With as few digits as tell it from its neighbours in `dtype`.
std::string formatNumber(double number, DType dtype);
Json textOrNull(const std::string& text);
/// A number, or "nan", "inf" or "-inf", which JSON has no numbers for.
Json numberToJson(double number);
/// Of a host tensor, in row-major order.
Json elementsToJson(const Tensor& tensor);
/// On one line, unless `indent` is given. Bytes that are not UTF-8 are replaced.
std::string writeJson(const Json& json, int indent = -1);

/// phase, iterations and loops; and op, source_op, node and source, which are null where unknown.
Json toJson(const Graph& graph, const Position& position, const Node* node);
/// The name that an unrolled file gave the value on these trips, or else its own.
const std::string& nameOnTrips(const Value& value, const Dims& trips);
/// The calls that led to `node`, innermost first.
Json stackToJson(const Node& node);

} // namespace backstep
