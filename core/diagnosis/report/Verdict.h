#pragma once

#include "core/debug/report/Report.h"
#include "core/diagnosis/Diagnosis.h"

/// Findings as people and scripts read them. The text is short, and the JSON has everything.
/// The JSON is a promise: only add to it.
namespace backstep {

Json toJson(const Graph& graph, const Finding& finding);
Json toJson(const Graph& graph, const Diagnosis& diagnosis);

StyledText toText(const Graph& graph, const Finding& finding);
StyledText toText(const Graph& graph, const Diagnosis& diagnosis);

// Parts of the text, for the window's cards too. Each is empty where there is nothing to say.

/// The sentence that stands in place of findings, or that says that they are incomplete.
std::string describeOutcome(const Diagnosis& diagnosis);
/// "NaN and Inf, lost precision and exploding gradients"
std::string describeChecksMade(const Diagnosis& diagnosis);
/// For each reason: "lost precision: the device has no float64".
std::vector<std::string> describeChecksSkipped(const Diagnosis& diagnosis);
std::string describeMadeUpInputs(const std::vector<std::string>& names);
/// With its line of source.
std::string describeCause(const Graph& graph, const Cause& cause);
/// "rows 2 and 5 of x"
std::string describeRows(const std::vector<InputRows>& rows);
/// "loss, and the gradients of w, b and 35 more"
std::string describeReach(const std::vector<std::string>& reaches);
/// "11 more with this cause: sqrt.1, sqrt.2, sqrt.3 and 8 more"
std::string describeMerged(const Graph& graph, const Finding& finding);

} // namespace backstep
