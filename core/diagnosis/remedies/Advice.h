#pragma once

#include "core/diagnosis/Diagnosis.h"

namespace backstep {

/// Gives each finding and note its `remedy`, from the table in Advice.cpp.
void advise(const Graph& graph, Diagnosis& diagnosis);
void advise(const Graph& graph, Finding& finding);

} // namespace backstep
