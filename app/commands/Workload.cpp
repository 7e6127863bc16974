#include "app/commands/Workload.h"

#include "app/common/Devices.h"
#include "app/output/Console.h"
#include "core/diagnosis/ReplayCheck.h"
#include "core/train/Digests.h"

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
    Workload workload = loadUnchecked(given);
    workload.noticeDeparture();
    return workload;
}

Workload Workload::loadUnchecked(const ModelOptions& given)
{
    const Workload workload = loadUnconverted(given);
    return workload.in(workload.floats);
}

Workload Workload::loadUnconverted(const ModelOptions& given)
{
    return of(given.open(), given);
}

Workload Workload::of(const Project& project, const ModelOptions& given)
{
    Console::noteModel(*project.graph);
    const RunTarget target = RunTarget::parseSaved(project.device);
    auto device = given.hasDevice ? openDevice(target.device) : openSavedDevice(target.device);
    ResolvedInputs resolved = resolveInputs(project, given.inputsFor(project));
    for (const std::string& notice : resolved.notices)
        Console::notice(notice);
    auto dataRows = dataRowsOf(project, resolved.tensors);
    return {project.graph, std::move(resolved.tensors), std::move(device),  project.options, project.marks,
            target.floats, std::move(resolved.madeUp),  std::move(dataRows)};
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

void Workload::noticeDeparture(const Executable::Gradients* result) const
{
    const RecordedRun* recorded = recordedRunFor(*graph, inputs, options, *device);
    if (!recorded || (!recorded->loss && recorded->gradients.empty() && recorded->exception.empty()))
        return;
    try {
        const auto departure = describeDeparture(
            *recorded, result ? *result : Executable(graph, device, options).differentiate(inputs), device);
        if (departure)
            Console::notice("the replay differs from the recorded step. " + *departure);
    } catch (const Error& error) {
        if (recorded->exception.empty())
            Console::notice(fmt::format("the replay cannot be checked against the recorded step: {}", error.what()));
    }
}

void noticeDepartureOf(const Project& project)
{
    if (recordedRunOf(*project.graph))
        Workload{project.graph, project.inputs, openDevice("cpu"), project.options}.noticeDeparture();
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
