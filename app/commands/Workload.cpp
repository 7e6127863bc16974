#include "app/commands/Workload.h"

#include "app/common/Devices.h"
#include "app/output/Console.h"

namespace backstep {
namespace {

/// A project may come from a machine with other devices.
std::shared_ptr<Device> openSavedDevice(const std::string& name)
{
    try {
        return openDevice(name);
    } catch (const Error& error) {
        Console::notice(fmt::format("the project asks for {}, but {}; using auto", name, error.what()));
        return openDevice("auto");
    }
}

} // namespace

Workload Workload::load(const ModelOptions& given)
{
    const Workload workload = loadUnconverted(given);
    return workload.in(workload.floats);
}

Workload Workload::loadUnconverted(const ModelOptions& given)
{
    const Project project = given.open();
    const RunTarget target = RunTarget::parseSaved(project.device);
    auto device = given.hasDevice ? openDevice(target.device) : openSavedDevice(target.device);
    ResolvedInputs resolved = resolveInputs(project, given.inputsFor(project));
    for (const std::string& notice : resolved.notices)
        Console::notice(notice);
    return {project.graph, std::move(resolved.tensors), std::move(device), project.options, project.marks,
            target.floats, std::move(resolved.madeUp)};
}

Workload Workload::in(std::optional<FloatMode> mode) const
{
    ConvertedModel converted = convertFloats(graph, inputs, mode);
    for (const std::string& notice : converted.notices)
        Console::notice(notice);
    Workload result = *this;
    result.graph = std::move(converted.graph);
    result.inputs = std::move(converted.inputs);
    result.floats = mode;
    return result;
}

std::string Workload::targetName() const
{
    return RunTarget{device->name(), floats}.name();
}

void Workload::noticeFallbacks() const
{
    if (const std::int64_t count = device->counters().cpuFallbacks; count > 0) {
        Console::notice(fmt::format("{} kernel launch{} ran on the CPU, because {} cannot do {}", count,
                                    count == 1 ? "" : "es", device->name(), count == 1 ? "it" : "them"));
    }
}

void requireFolderOf(const std::filesystem::path& file)
{
    std::error_code ignored;
    if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path(), ignored))
        fail("cannot write {}: there is no folder {}", file.string(), file.parent_path().string());
}

} // namespace backstep
