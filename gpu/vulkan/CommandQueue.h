#pragma once

#include "gpu/vulkan/Allocation.h"
#include "gpu/vulkan/Hazards.h"
#include "gpu/vulkan/PipelineLayout.h"

namespace backstep::gpu {

/// Records commands into batches, and keeps a few batches in flight. They take effect in order, though
/// those that share no memory may overlap. A batch brings along the host data that its commands read.
/// If the driver fails a batch, later commands would read what was never written, so all of them throw DeviceLost.
class CommandQueue {
public:
    struct Staged {
        std::byte* data = nullptr;
        Location location;
    };

    struct Dispatch {
        VkPipeline pipeline = VK_NULL_HANDLE;
        /// Starts with the kernel's parameters.
        Staged staged;
        DispatchConstants constants;
        std::uint32_t groups = 0;
        std::int64_t work = 0;
        std::span<const Touch> touches;
    };

    CommandQueue(const Context& context, const PipelineLayout& layout, DeviceCounters& counters);
    CommandQueue(const CommandQueue&) = delete;
    CommandQueue& operator=(const CommandQueue&) = delete;
    ~CommandQueue();

    /// Room for host data that the next command alone reads. Once for each command, and at most 2 MB.
    Staged stage(std::size_t bytes);
    void dispatch(const Dispatch& command);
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

    Batch createBatch();
    /// Begins the batch if need be, and records a barrier if the command must wait for earlier ones.
    VkCommandBuffer nextCommand(std::span<const Touch> touches);
    void copy(Location source, Location target, std::size_t bytes);
    void submitIfFull();
    void submit();
    void wait(Batch& batch);
    void checkBatch(VkResult result, std::string_view action);
    void requireNoLoss() const;

    const Context& m_context;
    DeviceCounters& m_counters;
    const PipelineLayout& m_layout;
    Handle<VkDescriptorPool, vkDestroyDescriptorPool> m_descriptorPool;
    Allocation m_readback;
    std::vector<Batch> m_batches;
    std::size_t m_current = 0;
    Usage m_usage;
    Hazards m_hazards;
    /// Why the device is lost, if it is.
    std::string m_loss;
};

} // namespace backstep::gpu
