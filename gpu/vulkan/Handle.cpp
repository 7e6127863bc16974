#include "gpu/vulkan/Handle.h"

#include "core/base/DeviceLost.h"
#include "core/base/OutOfMemory.h"

namespace backstep::gpu {

void check(VkResult result, std::string_view action)
{
    if (result >= VK_SUCCESS)
        return;
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: throw OutOfMemory(fmt::format("Vulkan could not {}: out of memory", action));
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        throw OutOfMemory(fmt::format("Vulkan could not {}: out of device memory", action));
    case VK_ERROR_DEVICE_LOST:
        throw DeviceLost(
            fmt::format("Vulkan could not {}: the device was lost (its driver was reset or has crashed)", action));
    default: fail("Vulkan could not {}: VkResult {}", action, static_cast<int>(result));
    }
}

} // namespace backstep::gpu
