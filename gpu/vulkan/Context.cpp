#include "gpu/vulkan/Context.h"

#include "core/base/Error.h"

namespace backstep::gpu {
namespace {

Adapter chooseAdapter(const Instance& instance, int index)
{
    const std::vector<Adapter> adapters = instance.adapters();
    if (adapters.empty()) {
        fail(
            "there is no Vulkan 1.2 device with 64-bit integers and buffer addresses: install your GPU's Vulkan "
            "driver (mesa-vulkan-drivers for AMD, Intel or no GPU, nvidia-vulkan-icd for NVIDIA), or use --device cpu");
    }
    if (index < 0 || index >= countOf(adapters))
        fail("there is no device vulkan:{}; the last is vulkan:{}", index, adapters.size() - 1);
    return adapters[index];
}

} // namespace

Context::Context(const VulkanOptions& options)
    : m_instance(options.onValidationMessage), m_adapter(chooseAdapter(m_instance, options.index.value_or(0)))
{
    const float priority = 0.5F;
    const VkDeviceQueueCreateInfo queueInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueFamilyIndex = m_adapter.queueFamily,
                                            .queueCount = 1,
                                            .pQueuePriorities = &priority};
    const VkPhysicalDeviceFeatures features{.shaderFloat64 = m_adapter.hasFloat64 ? VK_TRUE : VK_FALSE,
                                            .shaderInt64 = VK_TRUE};
    const VkPhysicalDeviceVulkan12Features features12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                      .storageBuffer8BitAccess = VK_TRUE,
                                                      .shaderInt8 = VK_TRUE,
                                                      .bufferDeviceAddress = VK_TRUE};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features12,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queueInfo,
                                  .pEnabledFeatures = &features};
    check(vkCreateDevice(m_adapter.handle, &info, nullptr, &m_device), "open " + m_adapter.description.name);
    vkGetDeviceQueue(m_device, m_adapter.queueFamily, 0, &m_queue);
}

Context::~Context()
{
    vkDestroyDevice(m_device, nullptr);
}

} // namespace backstep::gpu
