#include "gpu/vulkan/Allocation.h"

#include "core/base/OutOfMemory.h"

namespace backstep::gpu {
namespace {

/// The memory types worth trying, the best first. Drivers list plainer and faster types earlier.
std::vector<std::uint32_t> memoryTypesFor(const Adapter& adapter, const VkMemoryRequirements& needs, MemoryUse use)
{
    const VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    const VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    const VkMemoryPropertyFlags required = use == MemoryUse::Tensors ? local : mappable;
    const VkMemoryPropertyFlags preferred = use == MemoryUse::Readback ? cached : local;

    const auto typesOfDevice = std::span(adapter.memory.memoryTypes);
    std::vector<std::uint32_t> types;
    for (std::uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
        const VkMemoryPropertyFlags flags = typesOfDevice[type].propertyFlags;
        // Any other flag marks memory for a special purpose, which needs a feature we do not enable.
        const bool isPlain = (flags & ~(mappable | local | cached)) == 0;
        const bool fits = std::span(adapter.memory.memoryHeaps)[typesOfDevice[type].heapIndex].size >= needs.size;
        if ((needs.memoryTypeBits & (1U << type)) && (flags & required) == required && isPlain && fits)
            types.push_back(type);
    }
    std::ranges::stable_partition(
        types, [&](std::uint32_t type) { return (typesOfDevice[type].propertyFlags & preferred) != 0; });
    return types;
}

[[noreturn]] void failOutOfMemory(const Adapter& adapter, VkDeviceSize bytes)
{
    throw OutOfMemory(fmt::format(
        "out of memory on {}: {} more bytes are needed; use smaller inputs, a smaller --memory, or another device",
        adapter.description.name, bytes));
}

VkDeviceMemory allocateMemory(const Context& context, const VkMemoryRequirements& needs, MemoryUse use)
{
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    for (const std::uint32_t type : memoryTypesFor(context.adapter(), needs, use)) {
        const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .pNext = &flags,
                                        .allocationSize = needs.size,
                                        .memoryTypeIndex = type};
        VkDeviceMemory memory = VK_NULL_HANDLE;
        if (vkAllocateMemory(context.device(), &info, nullptr, &memory) == VK_SUCCESS)
            return memory;
    }
    failOutOfMemory(context.adapter(), needs.size);
}

} // namespace

Allocation::Allocation(const Context& context, VkDeviceSize bytes, MemoryUse use)
{
    VkDevice device = context.device();
    const VkBufferUsageFlags uniform = use == MemoryUse::Upload ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : 0;
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes,
                                  .usage = uniform | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    m_buffer = {device, vkCreateBuffer, info, "create a buffer"};
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device, m_buffer.get(), &needs);
    m_memory = {device, allocateMemory(context, needs, use)};
    check(vkBindBufferMemory(device, m_buffer.get(), m_memory.get(), 0), "bind memory");

    const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = m_buffer.get()};
    m_address = vkGetBufferDeviceAddress(device, &address);
    if (use != MemoryUse::Tensors) {
        void* mapped = nullptr;
        check(vkMapMemory(device, m_memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped), "map memory");
        m_mapped = static_cast<std::byte*>(mapped);
    }
}

} // namespace backstep::gpu
