#include "tests/support/devices/VulkanFault.h"

#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <atomic>

namespace backstep::test {
namespace {

std::atomic<VkResult> allocationResult = VK_SUCCESS;
std::atomic<VkResult> submitResult = VK_SUCCESS;

} // namespace

VulkanFault::VulkanFault(Kind kind)
{
    (kind == Kind::NoMemory ? allocationResult : submitResult) =
        kind == Kind::Loss ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

VulkanFault::~VulkanFault()
{
    allocationResult = VK_SUCCESS;
    submitResult = VK_SUCCESS;
}

} // namespace backstep::test

// The linker prefers these to the loader's.

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* pAllocateInfo,
                          const VkAllocationCallbacks* pAllocator, VkDeviceMemory* pMemory)
{
    static const auto real = reinterpret_cast<PFN_vkAllocateMemory>(dlsym(RTLD_NEXT, "vkAllocateMemory"));
    const VkResult injected = backstep::test::allocationResult;
    return injected == VK_SUCCESS ? real(device, pAllocateInfo, pAllocator, pMemory) : injected;
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t submitCount, const VkSubmitInfo* pSubmits, VkFence fence)
{
    static const auto real = reinterpret_cast<PFN_vkQueueSubmit>(dlsym(RTLD_NEXT, "vkQueueSubmit"));
    const VkResult injected = backstep::test::submitResult;
    return injected == VK_SUCCESS ? real(queue, submitCount, pSubmits, fence) : injected;
}
