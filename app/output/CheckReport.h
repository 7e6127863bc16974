#pragma once

#include "core/debug/report/Report.h"
#include "core/diagnosis/comparison/GradientCheck.h"

namespace backstep {

StyledText reportCheck(const Graph& graph, const std::vector<InputCheck>& checks);
Json checkToJson(const std::vector<InputCheck>& checks);

} // namespace backstep
