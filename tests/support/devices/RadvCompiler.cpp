#include "tests/support/devices/RadvCompiler.h"

#include "core/base/Error.h"
#include "gpu/vulkan/Pipelines.h"

#include <QCoreApplication>
#include <QScopeGuard>

#include <mutex>

namespace backstep::test {
namespace {

constexpr const char* familyVariable = "BACKSTEP_TEST_RADV";

/// The null device is listed as a discrete GPU, so no other device may be opened while it is asked for.
std::unique_ptr<gpu::Context> openNullDevice()
{
    qputenv("RADV_FORCE_FAMILY", qgetenv(familyVariable));
    const auto restore = qScopeGuard([] { qunsetenv("RADV_FORCE_FAMILY"); });
    const std::vector<VulkanAdapter> adapters = listVulkanAdapters();
    const auto found = std::ranges::find_if(
        adapters, [](const VulkanAdapter& adapter) { return adapter.name.starts_with("Null hardware (RADV"); });
    if (found == adapters.end())
        fail("RADV has no null device: install mesa-vulkan-drivers, or unset {}", familyVariable);
    return std::make_unique<gpu::Context>(VulkanOptions{.index = found->index});
}

struct RadvPipelines {
    std::unique_ptr<gpu::Context> context = openNullDevice();
    gpu::Pipelines pipelines{*context};
};

} // namespace

void compileForRadv(const std::string& source)
{
    if (qEnvironmentVariableIsEmpty(familyVariable))
        return;
    static std::mutex mutex;
    static std::unique_ptr<RadvPipelines> radv;
    const std::scoped_lock lock(mutex);
    if (!radv) {
        radv = std::make_unique<RadvPipelines>();
        // It must close before the driver's own static objects go.
        qAddPostRoutine([] { radv.reset(); });
    }
    radv->pipelines.get(source);
}

} // namespace backstep::test
