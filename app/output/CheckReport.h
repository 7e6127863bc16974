#pragma once

#include "core/debug/GradientCheck.h"
#include "core/debug/Report.h"

namespace backstep {

StyledText reportCheck(const Graph& graph, const std::vector<InputCheck>& checks);
Json checkToJson(const std::vector<InputCheck>& checks);

} // namespace backstep
