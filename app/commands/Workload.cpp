#include "app/commands/Workload.h"

#include "app/common/Devices.h"
#include "app/output/Console.h"
#include "core/formats/Model.h"

namespace backstep {

Workload Workload::load(const ModelOptions& given)
{
    Workload workload{loadModel(given.model)};
    workload.options = given.runOptionsFor(*workload.graph);
    workload.device = openDevice(given.device);
    ResolvedInputs resolved = resolveInputs(*workload.graph, given.inputs);
    for (const std::string& notice : resolved.notices)
        Console::notice(notice);
    workload.inputs = std::move(resolved.tensors);
    return workload;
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
