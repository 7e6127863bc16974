#pragma once

#include "core/debug/report/Report.h"
#include "core/diagnosis/Diagnosis.h"

/// Findings as people and scripts read them. The JSON is a promise: only add to it.
namespace backstep {

Json toJson(const Graph& graph, const Finding& finding);
/// {"findings": [...], "notes": [...], "made_up_inputs": [...]}
Json toJson(const Graph& graph, const Diagnosis& diagnosis);

/// The sentence that qualifies a verdict, or nothing if no input was made up.
std::string describeMadeUpInputs(const std::vector<std::string>& names);
StyledText toText(const Graph& graph, const Finding& finding);
StyledText toText(const Graph& graph, const Diagnosis& diagnosis);

} // namespace backstep
