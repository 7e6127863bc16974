#pragma once

#include "gpu/Allocation.h"

namespace backstep::gpu {

/// The push constants of parameters.glsl.
struct DispatchConstants {
    VkDeviceAddress faultRecord = 0;
    std::uint32_t firstGroup = 0;
};

/// Records commands into batches, and keeps a few batches in flight. A barrier precedes every command,
/// so they take effect in order. A batch brings along the host data that its commands read.
class CommandQueue {
public:
    /// The uniform range that every device has.
    static constexpr std::size_t maxParameterBytes = 16384;
    /// Roughly in operations on one element: some tens of milliseconds on a weak GPU. Far longer
    /// submissions freeze the desktop, or make the driver reset the device.
    static constexpr std::int64_t workPerSubmit = std::int64_t{1} << 31U;

    struct Staged {
        std::byte* data = nullptr;
        Location location;
    };

    CommandQueue(const Context& context, DeviceCounters& counters);
    CommandQueue(const CommandQueue&) = delete;
    CommandQueue& operator=(const CommandQueue&) = delete;
    ~CommandQueue();

    /// Of every kernel: one uniform block, and DispatchConstants.
    VkPipelineLayout pipelineLayout() const { return m_pipelineLayout.get(); }

    /// Room for host data that the next command alone reads. Once for each command, and at most 2 MB.
    Staged stage(std::size_t bytes);
    /// The kernel's parameters are at the start of `staged`.
    void dispatch(VkPipeline pipeline, const Staged& staged, const DispatchConstants& constants, std::uint32_t groups,
                  std::int64_t work);
    /// Waits only when every batch is in flight.
    void write(Location target, std::span<const std::byte> source);
    /// Waits.
    void read(Location source, std::span<std::byte> target);
    void finish();

private:
    struct Batch {
        Allocation staging;
        Handle<VkCommandPool, vkDestroyCommandPool> pool;
        Handle<VkFence, vkDestroyFence> fence;
        VkCommandBuffer commands = VK_NULL_HANDLE;
        VkDescriptorSet parameters = VK_NULL_HANDLE;
        bool isInFlight = false;
    };

    /// Of the batch being recorded.
    struct Usage {
        int commands = 0;
        std::size_t stagedBytes = 0;
        std::int64_t work = 0;
    };

    void createLayouts();
    Batch createBatch();
    /// Begins the batch if need be, and records the barrier.
    VkCommandBuffer nextCommand();
    void copy(Location source, Location target, std::size_t bytes);
    void submitIfFull();
    void submit();
    void wait(Batch& batch);

    const Context& m_context;
    DeviceCounters& m_counters;
    Handle<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> m_setLayout;
    Handle<VkPipelineLayout, vkDestroyPipelineLayout> m_pipelineLayout;
    Handle<VkDescriptorPool, vkDestroyDescriptorPool> m_descriptorPool;
    Allocation m_readback;
    std::vector<Batch> m_batches;
    std::size_t m_current = 0;
    Usage m_usage;
};

} // namespace backstep::gpu
