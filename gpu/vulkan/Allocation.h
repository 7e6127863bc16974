#pragma once

#include "gpu/vulkan/Context.h"

namespace backstep::gpu {

enum class MemoryUse : std::uint8_t {
    Tensors,  ///< Device-local, and never touched by the host.
    Upload,   ///< Written by the host; device-local too where there is such memory.
    Readback, ///< Read by the host, and so cached.
};

/// A place in a VkBuffer, as copies and as shaders name it.
struct Location {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceSize offset = 0;
    VkDeviceAddress address = 0;

    Location operator+(VkDeviceSize bytes) const { return {buffer, offset + bytes, address + bytes}; }
};

/// One allocation from the driver, with a buffer over all of it.
class Allocation {
public:
    Allocation(const Context& context, VkDeviceSize bytes, MemoryUse use);

    Location start() const { return {m_buffer.get(), 0, m_address}; }
    /// Coherent. Null for tensors.
    std::byte* mapped() const { return m_mapped; }

private:
    Handle<VkDeviceMemory, vkFreeMemory> m_memory;
    Handle<VkBuffer, vkDestroyBuffer> m_buffer;
    VkDeviceAddress m_address = 0;
    std::byte* m_mapped = nullptr;
};

} // namespace backstep::gpu
