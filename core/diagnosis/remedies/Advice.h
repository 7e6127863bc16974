#pragma once

#include "core/diagnosis/Diagnosis.h"
#include "core/diagnosis/remedies/cures/Proposal.h"

#include <set>

/// The table in Advice.cpp says, for each way in which a fault comes about, what it needs and which edits may mend it.
namespace backstep {

/// Puts the advice at the start of each finding's and each note's `remedy`.
void advise(const Graph& graph, Diagnosis& diagnosis);
void advise(const Graph& graph, Finding& finding);

std::set<Cure> curesFor(const Graph& graph, const Finding& finding);

} // namespace backstep
