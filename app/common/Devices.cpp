#include "app/common/Devices.h"

#include "core/base/Ascii.h"
#include "core/base/Error.h"
#include "core/base/Notices.h"
#include "core/cpu/CpuDevice.h"
#include "gpu/VulkanDevice.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>

namespace backstep {
namespace {

/// Starting Vulkan only to find a software driver costs more than most runs. A GPU needs one of these nodes, unless
/// the user has named a driver of their own.
bool mayHaveGpu()
{
    const auto exists = [](const char* node) {
        std::error_code ignored;
        return std::filesystem::exists(node, ignored);
    };
    return std::ranges::any_of(std::array{"/dev/dri", "/dev/nvidiactl", "/dev/dxg"}, exists) ||
           std::getenv("VK_DRIVER_FILES") || std::getenv("VK_ICD_FILENAMES");
}

/// The first GPU, if it opens and computes rightly, and else the CPU.
std::shared_ptr<Device> openBestDevice()
{
    const auto adapters = mayHaveGpu() ? listVulkanAdapters() : std::vector<VulkanAdapter>();
    if (const auto gpu = std::ranges::find_if(adapters, &VulkanAdapter::isHardware); gpu != adapters.end()) {
        try {
            return createCheckedVulkanDevice(createCpuDevice(), {.index = gpu->index});
        } catch (const Error& error) {
            sendNotice(fmt::format("using the CPU, since vulkan:{} cannot be used: {}", gpu->index, error.what()));
        }
    }
    return createCpuDevice();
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
    std::vector<DeviceInfo> devices{{"cpu", describeCpu(), createCpuDevice()->memoryBytes()}};
    for (const VulkanAdapter& adapter : listVulkanAdapters()) {
        devices.push_back({fmt::format("vulkan:{}", adapter.index), adapter.name + ", " + adapter.driver,
                           adapter.memoryBytes, adapter.isHardware});
    }
    return devices;
}

std::shared_ptr<Device> openDevice(std::string_view name)
{
    const std::string spelling = lowerCased(name);
    if (spelling == "auto")
        return openBestDevice();
    if (spelling == "cpu")
        return createCpuDevice();
    const std::optional<int> index = adapterNamed(spelling);
    if (!index && spelling != "vulkan")
        fail("there is no device '{}'; use auto, cpu, vulkan or vulkan:N", name);
    return createCheckedVulkanDevice(createCpuDevice(), {.index = index});
}

} // namespace backstep
