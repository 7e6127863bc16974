#pragma once

#include "core/debug/diagnosis/Diagnosis.h"
#include "core/debug/report/StyledText.h"

#include <nlohmann/json_fwd.hpp>

/// Positions and findings as people and scripts read them. The JSON is a promise: only add to it.
namespace backstep {

using Json = nlohmann::ordered_json;

/// "forward"
std::string_view passName(Pass pass);

/// With as few digits as tell it from its neighbours in `dtype`.
std::string formatNumber(double number, DType dtype);
/// A number, or "nan", "inf" or "-inf", which JSON has no numbers for.
Json numberToJson(double number);
/// Of a host tensor, in row-major order.
Json elementsToJson(const Tensor& tensor);
/// On one line, unless `indent` is given. Bytes that are not UTF-8 are replaced.
std::string writeJson(const Json& json, int indent = -1);

/// phase, iterations and loops; and op, source_op, node and source, which are null where unknown.
Json toJson(const Graph& graph, const Position& position, const Node* node);
/// The calls that led to `node`, innermost first.
Json stackToJson(const Node& node);
Json toJson(const Graph& graph, const Finding& finding);
/// {"findings": [...], "notes": [...], "made_up_inputs": [...]}
Json toJson(const Graph& graph, const Diagnosis& diagnosis);

/// The sentence that qualifies a verdict, or nothing if no input was made up.
std::string describeMadeUpInputs(const std::vector<std::string>& names);
StyledText toText(const Graph& graph, const Finding& finding);
StyledText toText(const Graph& graph, const Diagnosis& diagnosis);

} // namespace backstep
