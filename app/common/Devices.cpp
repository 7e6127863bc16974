#include "app/common/Devices.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/cpu/CpuDevice.h"
#include "gpu/VulkanDevice.h"

#include <charconv>
#include <filesystem>

namespace backstep {
namespace {

/// Starting Vulkan only to find a software driver costs more than most runs, and a GPU needs one of these nodes.
bool mayHaveGpu()
{
    return std::ranges::any_of(std::initializer_list{"/dev/dri", "/dev/nvidiactl", "/dev/dxg"}, [](const char* node) {
        std::error_code ignored;
        return std::filesystem::exists(node, ignored);
    });
}

/// The hardware adapter that Vulkan lists first.
std::optional<int> defaultAdapter(const std::vector<VulkanAdapter>& adapters)
{
    const auto found = std::ranges::find_if(adapters, &VulkanAdapter::isHardware);
    return found == adapters.end() ? std::nullopt : std::optional(found->index);
}

std::optional<int> adapterNamed(std::string_view name)
{
    constexpr std::string_view prefix = "vulkan:";
    if (!name.starts_with(prefix))
        return std::nullopt;
    int index = 0;
    const auto [end, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
    return error == std::errc() && end == name.data() + name.size() ? std::optional(index) : std::nullopt;
}

} // namespace

std::vector<DeviceInfo> listDevices()
{
    const auto adapters = listVulkanAdapters();
    const auto preferred = mayHaveGpu() ? defaultAdapter(adapters) : std::nullopt;
    std::vector<DeviceInfo> devices{{"cpu", describeCpu(), createCpuDevice()->memoryBytes(), false, !preferred}};
    for (const VulkanAdapter& adapter : adapters) {
        devices.push_back({fmt::format("vulkan:{}", adapter.index), adapter.name + ", " + adapter.driver,
                           adapter.memoryBytes, adapter.isHardware, preferred == adapter.index});
    }
    return devices;
}

std::shared_ptr<Device> openDevice(std::string_view name)
{
    const std::string spelling = lowerCased(name);
    const auto index =
        spelling == "auto" && mayHaveGpu() ? defaultAdapter(listVulkanAdapters()) : adapterNamed(spelling);
    if (index || spelling == "vulkan")
        return createVulkanDevice(createCpuDevice(), {.index = index});
    if (spelling != "auto" && spelling != "cpu")
        fail("there is no device '{}'; use auto, cpu, vulkan or vulkan:N", name);
    return createCpuDevice();
}

} // namespace backstep
