#include "app/commands/Workload.h"

#include "app/common/Devices.h"
#include "app/output/Console.h"
#include "core/ir/Rehearsal.h"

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

RunTarget RunTarget::parse(std::string_view text)
{
    const std::size_t colon = text.rfind(':');
    const std::optional<DType> dtype =
        colon == std::string_view::npos ? std::nullopt : parseDType(text.substr(colon + 1));
    if (!dtype)
        return {std::string(text)};
    if (!isFloat(*dtype))
        fail("a model cannot run in {}; use float16, bfloat16, float32 or float64", dtypeName(*dtype));
    return {std::string(text.substr(0, colon)), dtype};
}

Workload Workload::load(const ModelOptions& given)
{
    const RunTarget target = RunTarget::parse(given.device);
    const Project project = given.open();
    auto device = given.hasDevice ? openDevice(target.device) : openSavedDevice(project.device);
    ResolvedInputs resolved = resolveInputs(project, given.inputsFor(project));
    for (const std::string& notice : resolved.notices)
        Console::notice(notice);
    return Workload{project.graph, std::move(resolved.tensors), std::move(device), project.options, project.marks}.in(
        target.floatType);
}

Workload Workload::in(std::optional<DType> dtype) const
{
    if (!dtype)
        return *this;
    Rehearsal rehearsal = Rehearsal::in(*dtype, *graph, inputs);
    for (const std::string& notice : rehearsal.notices)
        Console::notice(notice);
    return {std::move(rehearsal.graph), std::move(rehearsal.inputs), device, options, marks, dtype};
}

std::string Workload::targetName() const
{
    return floatType ? fmt::format("{}:{}", device->name(), dtypeName(*floatType)) : device->name();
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
