#pragma once

#include "gpu/CommandQueue.h"
#include "gpu/MemoryPool.h"
#include "gpu/Pipelines.h"
#include "gpu/Program.h"

namespace backstep::gpu {

/// A program with a pipeline for each pass.
struct LoadedProgram {
    Program program;
    std::vector<VkPipeline> pipelines;
};

/// Holds an adapter's memory, pipelines and queue together, and runs programs on them.
class Launcher {
public:
    Launcher(const VulkanOptions& options, DeviceCounters& counters);

    const Adapter& adapter() const { return m_context->adapter(); }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count);
    /// Offsets count elements.
    void write(const Buffer& target, std::int64_t offset, std::span<const std::byte> source);
    void read(const Buffer& source, std::int64_t offset, std::span<std::byte> target);
    /// A copy on the device of part of a host buffer.
    std::shared_ptr<Buffer> upload(const Buffer& source, std::int64_t offset, std::int64_t count);

    /// Empty where there is no program, or this adapter cannot run it.
    std::optional<LoadedProgram> load(std::optional<Program> program);
    void launch(const LoadedProgram& loaded, std::span<const Binding> bindings);
    void checkFaults();
    void finish() { m_queue.finish(); }

private:
    /// Where a slot's first element is: on the device, or among host bytes that go with each dispatch.
    struct Slot {
        VkDeviceAddress address = 0;
        std::span<const std::byte> hostBytes;
        std::size_t firstByte = 0;
    };

    MemoryPool::Block takeBlock(std::size_t bytes);
    Location locate(const Buffer& buffer, std::int64_t offset) const;
    CommandQueue::Staged stageParameters(const EncodedPass& pass);
    void run(const EncodedPass& pass, VkPipeline pipeline);
    void clearFault();

    std::shared_ptr<Context> m_context;
    std::shared_ptr<MemoryPool> m_pool;
    CommandQueue m_queue;
    Pipelines m_pipelines;
    std::shared_ptr<Buffer> m_faultRecord;
    bool m_mayHaveFault = false;
    /// Of the launch under way; a member only to keep its capacity.
    std::vector<Slot> m_slots;
};

} // namespace backstep::gpu
