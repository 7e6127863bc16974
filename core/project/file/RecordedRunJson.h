#pragma once

#include "core/debug/report/Report.h"
#include "core/ir/RecordedRun.h"

/// The manifest's "recorded", with which a recording that is saved unedited is still checked against its framework.
namespace backstep {

Json recordedRunToJson(const RecordedRun& run);
RecordedRun recordedRunFromJson(const nlohmann::json& json);

} // namespace backstep
