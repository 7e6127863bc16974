#include "core/project/FloatMode.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/project/Project.h"

namespace backstep {

std::string FloatMode::name() const
{
    return fmt::format("{}{}", isAutocast ? "autocast-" : "", dtypeName(dtype));
}

ArrayRef<FloatMode> FloatMode::all()
{
    static const std::vector<FloatMode> modes{{DType::Float16},        {DType::BFloat16}, {DType::Float16, true},
                                              {DType::BFloat16, true}, {DType::Float32},  {DType::Float64}};
    return modes;
}

RunTarget RunTarget::parse(std::string_view text)
{
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos || text.find_first_not_of("0123456789", colon + 1) == std::string_view::npos)
        return {std::string(text)};
    const std::string device(text.substr(0, colon));
    const std::string suffix = lowerCased(text.substr(colon + 1));
    if (suffix == "own")
        return {device, std::nullopt, true};
    constexpr std::string_view autocast = "autocast-";
    const bool isAutocast = suffix.starts_with(autocast);
    const std::optional<DType> dtype = parseDType(std::string_view(suffix).substr(isAutocast ? autocast.size() : 0));
    if (!dtype || !(isAutocast ? isHalf(*dtype) : isRealFloat(*dtype)))
        fail("a model cannot run in {}; after a device, use float16, bfloat16, autocast-float16, autocast-bfloat16, "
             "float32, float64 or own",
             suffix);
    return {device, FloatMode{*dtype, isAutocast}};
}

RunTarget RunTarget::parseSaved(std::string_view text)
{
    try {
        return parse(text);
    } catch (const Error&) {
        return {std::string(text)};
    }
}

std::string RunTarget::name() const
{
    return floats ? fmt::format("{}:{}", device, floats->name()) : device;
}

RunTarget RunTarget::over(const RunTarget& saved) const
{
    return {device, floats || asksForOwnFloats ? floats : saved.floats};
}

std::optional<FloatMode> floatModeOf(const Project& project)
{
    return RunTarget::parseSaved(project.device).floats;
}

} // namespace backstep
