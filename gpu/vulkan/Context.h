#pragma once

#include "gpu/vulkan/Instance.h"

namespace backstep::gpu {

/// An open adapter: the logical device and its one queue.
class Context {
public:
    explicit Context(const VulkanOptions& options);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    const Adapter& adapter() const { return m_adapter; }
    const VkPhysicalDeviceLimits& limits() const { return m_adapter.properties.limits; }
    VkDevice device() const { return m_device; }
    VkQueue queue() const { return m_queue; }

private:
    Instance m_instance;
    Adapter m_adapter;
    VkDevice m_device = VK_NULL_HANDLE;
    VkQueue m_queue = VK_NULL_HANDLE;
};

} // namespace backstep::gpu
