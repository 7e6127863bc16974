#include "core/project/file/RecordedRunJson.h"

#include "core/formats/recording/Fields.h"

#include <cmath>

namespace backstep {
namespace {

Json recordedNumberToJson(double number)
{
    return std::isfinite(number) ? Json(number) : Json(std::isnan(number) ? "nan" : fmt::format("{}", number));
}

} // namespace

Json recordedRunToJson(const RecordedRun& run)
{
    Json gradients = Json::array();
    for (const auto& [name, norm, isFinite] : run.gradients)
        gradients.push_back({{"name", name}, {"norm", recordedNumberToJson(norm)}, {"finite", isFinite}});
    return {{"loss", run.loss ? recordedNumberToJson(*run.loss) : Json()},
            {"gradients", gradients},
            {"exception", run.exception},
            {"tolerance", run.tolerance}};
}

RecordedRun recordedRunFromJson(const nlohmann::json& json)
{
    RecordedRun run{.exception = json.value("exception", ""), .tolerance = json.at("tolerance")};
    if (const nlohmann::json& loss = recorded::fieldOf(json, "loss"); !loss.is_null())
        run.loss = recorded::numberOf(loss);
    for (const nlohmann::json& gradient : recorded::itemsOf(json.at("gradients")))
        run.gradients.push_back({gradient.at("name"), recorded::numberOf(gradient.at("norm")), gradient.at("finite")});
    return run;
}

} // namespace backstep
