#pragma once

#include "gpu/codegen/LoopProgram.h"
#include "gpu/vulkan/CommandQueue.h"
#include "gpu/vulkan/MemoryPool.h"
#include "gpu/vulkan/Pipelines.h"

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
    const Tuning& tuning() const { return adapter().tuning; }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count);
    /// Offsets count elements.
    void write(const Buffer& target, std::int64_t offset, std::span<const std::byte> source);
    void read(const Buffer& source, std::int64_t offset, std::span<std::byte> target);
    /// A copy on the device of part of a host buffer.
    std::shared_ptr<Buffer> upload(const Buffer& source, std::int64_t offset, std::int64_t count);

    /// Empty where there is no program, or this adapter cannot run it.
    std::optional<LoadedProgram> load(std::optional<Program> program);
    void launch(const LoadedProgram& loaded, std::span<const Binding> bindings);
    /// As `CompiledLoop::launch`.
    std::int64_t launchLoop(const LoadedProgram& body, const LoopSchedule& schedule, std::span<const Binding> bindings,
                            std::int64_t trips);
    void checkFaults();
    void finish() { m_queue.finish(); }

private:
    /// Where a slot's first element is: on the device, or among host bytes that go with each dispatch.
    struct Slot {
        OperandPlace place;
        /// What it reaches on the device.
        Touch touch;
        std::span<const std::byte> hostBytes;
        std::size_t firstByte = 0;
    };

    using Temporaries = std::vector<std::shared_ptr<Buffer>>;

    MemoryPool::Block takeBlock(std::size_t bytes);
    /// May record commands, so not between `stage` and its command.
    Location locate(const Buffer& buffer, std::int64_t offset);
    Slot deviceSlot(const Buffer& buffer, std::int64_t offset, Reach reach);
    Slot slotFor(Binding binding, Reach reach, Temporaries& temporaries);
    Slot scratchSlot(const Program::Slot& slot, Temporaries& temporaries);
    /// Of a loop's operand, for the `trips` trips from `first`.
    Slot movingSlot(const LoopKernel::Operand& operand, std::span<const Binding> bindings, Reach reach,
                    std::int64_t first, std::int64_t trips);
    CommandQueue::Staged stageParameters(const EncodedPass& pass);
    void run(const LoadedProgram& loaded, DispatchConstants constants);
    void noteTouches(const EncodedPass& pass, const DispatchConstants& constants, bool canFault, bool isFirstPass);
    std::int64_t tripsThatCount(const LoopKernel::Operand& condition, Binding binding, std::int64_t trips);
    void clearFault();

    std::shared_ptr<Context> m_context;
    std::shared_ptr<MemoryPool> m_pool;
    std::function<void(const std::string&)> m_onShader;
    Pipelines m_pipelines;
    /// It goes before the pipelines, and waits for the commands that use them.
    CommandQueue m_queue;
    std::shared_ptr<Buffer> m_faultRecord;
    /// Stands for the condition before a loop's first trip. A null address would not do: drivers load ahead of a test.
    std::shared_ptr<Buffer> m_true;
    bool m_mayHaveFault = false;
    /// Of the launch under way; members only to keep their capacity.
    std::vector<Slot> m_slots;
    std::vector<Touch> m_touches;
};

} // namespace backstep::gpu
