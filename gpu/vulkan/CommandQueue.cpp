#include "gpu/vulkan/CommandQueue.h"

#include "core/base/DeviceLost.h"

#include <array>
#include <cstring>

namespace backstep::gpu {
namespace {

constexpr std::uint32_t batchCount = 3;
constexpr int commandsPerSubmit = 256;
constexpr std::size_t stagingBytes = std::size_t{4} << 20U;
constexpr std::size_t readbackBytes = std::size_t{8} << 20U;

constexpr VkPipelineStageFlags ourStages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags ourWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags ourReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

/// Covers all earlier commands, those of earlier batches too.
void recordBarrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkAccessFlags access)
{
    const VkMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = ourWrites, .dstAccessMask = access};
    vkCmdPipelineBarrier(commands, ourStages, before, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

} // namespace

CommandQueue::CommandQueue(const Context& context, const PipelineLayout& layout, DeviceCounters& counters)
    : m_context(context),
      m_counters(counters),
      m_layout(layout),
      m_readback(context, readbackBytes, MemoryUse::Readback)
{
    const VkDescriptorPoolSize size{PipelineLayout::parametersType, batchCount};
    const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = batchCount,
                                          .poolSizeCount = 1,
                                          .pPoolSizes = &size};
    m_descriptorPool = {context.device(), vkCreateDescriptorPool, pool, "create a descriptor pool"};
    while (m_batches.size() < batchCount)
        m_batches.push_back(createBatch());
}

CommandQueue::~CommandQueue()
{
    // A lost device has nothing in flight either.
    vkQueueWaitIdle(m_context.queue());
}

CommandQueue::Batch CommandQueue::createBatch()
{
    VkDevice device = m_context.device();
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                       .queueFamilyIndex = m_context.adapter().queueFamily};
    const VkFenceCreateInfo fence{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    // The uniform range has one size, and must lie in the buffer wherever it starts.
    Batch batch{.staging = Allocation(m_context, stagingBytes + maxParameterBytes, MemoryUse::Upload),
                .pool = {device, vkCreateCommandPool, pool, "create a command pool"},
                .fence = {device, vkCreateFence, fence, "create a fence"}};

    const VkCommandBufferAllocateInfo commands{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = batch.pool.get(),
                                               .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device, &commands, &batch.commands), "allocate a command buffer");

    const VkDescriptorSetAllocateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                          .descriptorPool = m_descriptorPool.get(),
                                          .descriptorSetCount = 1,
                                          .pSetLayouts = m_layout.setLayout()};
    check(vkAllocateDescriptorSets(device, &set, &batch.parameters), "allocate a descriptor set");
    const VkDescriptorBufferInfo range{batch.staging.start().buffer, 0, maxParameterBytes};
    const VkWriteDescriptorSet update{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = batch.parameters,
                                      .descriptorCount = 1,
                                      .descriptorType = PipelineLayout::parametersType,
                                      .pBufferInfo = &range};
    vkUpdateDescriptorSets(device, 1, &update, 0, nullptr);
    return batch;
}

CommandQueue::Staged CommandQueue::stage(std::size_t bytes)
{
    assert(bytes <= stagingBytes);
    const std::size_t alignment = std::max<std::size_t>(m_context.limits().minUniformBufferOffsetAlignment, 16);
    const std::size_t padded = (bytes + alignment - 1) / alignment * alignment;
    if (m_usage.stagedBytes + padded > stagingBytes)
        submit();
    Batch& batch = m_batches[m_current];
    wait(batch);
    const std::size_t offset = std::exchange(m_usage.stagedBytes, m_usage.stagedBytes + padded);
    return {batch.staging.mapped() + offset, batch.staging.start() + offset};
}

void CommandQueue::dispatch(const Dispatch& command)
{
    VkCommandBuffer commands = nextCommand(command.touches);
    const auto offset = static_cast<std::uint32_t>(command.staged.location.offset);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, command.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, m_layout.get(), 0, 1,
                            &m_batches[m_current].parameters, 1, &offset);
    vkCmdPushConstants(commands, m_layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof command.constants,
                       &command.constants);
    vkCmdDispatch(commands, command.groups, 1, 1);
    ++m_counters.dispatches;
    m_usage.work += command.work;
    submitIfFull();
}

void CommandQueue::write(Location target, std::span<const std::byte> source)
{
    for (std::size_t done = 0; done < source.size(); done += stagingBytes) {
        const std::size_t bytes = std::min(source.size() - done, stagingBytes);
        const Staged staged = stage(bytes);
        std::memcpy(staged.data, source.data() + done, bytes);
        copy(staged.location, target + done, bytes);
        submitIfFull();
    }
}

void CommandQueue::read(Location source, std::span<std::byte> target)
{
    for (std::size_t done = 0; done < target.size(); done += readbackBytes) {
        const std::size_t bytes = std::min(target.size() - done, readbackBytes);
        copy(source + done, m_readback.start(), bytes);
        recordBarrier(m_batches[m_current].commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
        finish();
        std::memcpy(target.data() + done, m_readback.mapped(), bytes);
    }
}

void CommandQueue::finish()
{
    submit();
    for (Batch& batch : m_batches)
        wait(batch);
}

VkCommandBuffer CommandQueue::nextCommand(std::span<const Touch> touches)
{
    Batch& batch = m_batches[m_current];
    if (m_usage.commands == 0) {
        wait(batch);
        checkBatch(vkResetCommandPool(m_context.device(), batch.pool.get(), 0), "reuse a command buffer");
        const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                             .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
        checkBatch(vkBeginCommandBuffer(batch.commands, &begin), "record commands");
    }
    ++m_usage.commands;
    if (m_hazards.needBarrierBefore(touches))
        recordBarrier(batch.commands, ourStages, ourReads | ourWrites);
    return batch.commands;
}

void CommandQueue::copy(Location source, Location target, std::size_t bytes)
{
    const VkBufferCopy region{source.offset, target.offset, bytes};
    const std::array touches{Touch{source.address, bytes, false}, Touch{target.address, bytes, true}};
    vkCmdCopyBuffer(nextCommand(touches), source.buffer, target.buffer, 1, &region);
}

void CommandQueue::submitIfFull()
{
    if (m_usage.commands >= commandsPerSubmit || m_usage.work >= workPerSubmit)
        submit();
}

void CommandQueue::submit()
{
    requireNoLoss();
    if (std::exchange(m_usage, {}).commands == 0)
        return;
    Batch& batch = m_batches[m_current];
    checkBatch(vkEndCommandBuffer(batch.commands), "record commands");
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch.commands};
    checkBatch(vkQueueSubmit(m_context.queue(), 1, &info, batch.fence.get()), "submit work");
    batch.isInFlight = true;
    ++m_counters.submits;
    m_current = (m_current + 1) % m_batches.size();
}

void CommandQueue::wait(Batch& batch)
{
    requireNoLoss();
    if (!batch.isInFlight)
        return;
    const std::uint64_t forever = std::numeric_limits<std::uint64_t>::max();
    checkBatch(vkWaitForFences(m_context.device(), 1, batch.fence.list(), VK_TRUE, forever), "finish its work");
    checkBatch(vkResetFences(m_context.device(), 1, batch.fence.list()), "reset a fence");
    batch.isInFlight = false;
}

void CommandQueue::checkBatch(VkResult result, std::string_view action)
{
    try {
        check(result, action);
    } catch (const Error& error) {
        m_loss = fmt::format("{}; run again, or choose another device", error.what());
        m_usage = {};
    }
    requireNoLoss();
}

void CommandQueue::requireNoLoss() const
{
    if (!m_loss.empty())
        throw DeviceLost(m_loss);
}

} // namespace backstep::gpu
