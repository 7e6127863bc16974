#pragma once

#include "core/debug/comparison/GradientCheck.h"
#include "core/debug/report/Report.h"

namespace backstep {

StyledText reportCheck(const Graph& graph, const std::vector<InputCheck>& checks);
Json checkToJson(const std::vector<InputCheck>& checks);

} // namespace backstep
