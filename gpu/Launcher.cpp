#include "gpu/Launcher.h"

#include "core/base/Error.h"

#include <cstring>

namespace backstep::gpu {
namespace {

/// More of a host binding than this goes to device memory first.
constexpr std::size_t largestStagedOperand = 4096;
constexpr std::size_t stagedAlignment = 16;
/// A GPU runs at least this many groups side by side, so fewer take no less time.
constexpr std::int64_t groupsAtOnce = 64;

/// As in parameters.glsl and faults.glsl.
struct FaultRecord {
    static constexpr std::uint32_t badIndex = 1;

    std::uint32_t kind = 0;
    std::int32_t axis = 0;
    std::int64_t index = 0;
    std::int64_t size = 0;
};

std::size_t paddedForStaging(std::size_t bytes)
{
    return (bytes + stagedAlignment - 1) / stagedAlignment * stagedAlignment;
}

std::span<const std::byte> hostBytesOf(const Buffer& buffer, std::int64_t offset, std::int64_t count)
{
    const std::size_t size = elementSize(buffer.dtype());
    return {buffer.hostData() + offset * size, count * size};
}

} // namespace

Launcher::Launcher(const VulkanOptions& options, DeviceCounters& counters)
    : m_context(std::make_shared<Context>(options)),
      m_pool(std::make_shared<MemoryPool>(m_context)),
      m_queue(*m_context, counters),
      m_pipelines(*m_context, m_queue.pipelineLayout()),
      m_faultRecord(allocate(DType::Int64, sizeof(FaultRecord) / sizeof(std::int64_t)))
{
    clearFault();
}

std::shared_ptr<Buffer> Launcher::allocate(DType dtype, std::int64_t count)
{
    return std::make_shared<DeviceBuffer>(dtype, count, m_pool, takeBlock(count * elementSize(dtype)));
}

MemoryPool::Block Launcher::takeBlock(std::size_t bytes)
{
    if (const std::optional<MemoryPool::Block> block = m_pool->reuse(bytes))
        return *block;
    const auto growAfterFreeing = [&] {
        m_queue.finish();
        m_pool->freeIdleSlabs();
        return m_pool->grow(bytes);
    };
    if (m_pool->isWasteful())
        return growAfterFreeing();
    try {
        return m_pool->grow(bytes);
    } catch (const Error&) {
        return growAfterFreeing();
    }
}

Location Launcher::locate(const Buffer& buffer, std::int64_t offset) const
{
    const auto* onDevice = dynamic_cast<const DeviceBuffer*>(&buffer);
    if (!onDevice || onDevice->pool() != m_pool.get())
        fail("{} was given a tensor that lives on another device", adapter().description.name);
    return onDevice->location() + offset * elementSize(buffer.dtype());
}

void Launcher::write(const Buffer& target, std::int64_t offset, std::span<const std::byte> source)
{
    m_queue.write(locate(target, offset), source);
}

void Launcher::read(const Buffer& source, std::int64_t offset, std::span<std::byte> target)
{
    m_queue.read(locate(source, offset), target);
}

std::shared_ptr<Buffer> Launcher::upload(const Buffer& source, std::int64_t offset, std::int64_t count)
{
    std::shared_ptr<Buffer> copy = allocate(source.dtype(), count);
    write(*copy, 0, hostBytesOf(source, offset, count));
    return copy;
}

std::optional<LoadedProgram> Launcher::load(std::optional<Program> program)
{
    if (!program || (program->usesFloat64 && !adapter().hasFloat64))
        return std::nullopt;
    LoadedProgram loaded{std::move(*program)};
    for (EncodedPass& pass : loaded.program.passes)
        loaded.pipelines.push_back(m_pipelines.get(std::exchange(pass.source, {})));
    return loaded;
}

void Launcher::launch(const LoadedProgram& loaded, std::span<const Binding> bindings)
{
    const Program& program = loaded.program;
    assert(bindings.size() == program.reaches.size() && !bindings.back().buffer->hostData());
    std::vector<std::shared_ptr<Buffer>> temporaries;
    m_slots.clear();
    for (std::size_t index = 0; index < bindings.size(); ++index) {
        const auto [buffer, offset] = bindings[index];
        const Reach reach = program.reaches[index];
        assert(reach.count == 0 ||
               (offset + reach.first >= 0 && offset + reach.first + reach.count <= buffer->count()));
        if (reach.count == 0) {
            m_slots.emplace_back();
        } else if (!buffer->hostData()) {
            m_slots.push_back({locate(*buffer, offset).address});
        } else if (const auto bytes = hostBytesOf(*buffer, offset + reach.first, reach.count);
                   bytes.size() <= largestStagedOperand) {
            m_slots.push_back({0, bytes, -reach.first * elementSize(buffer->dtype())});
        } else {
            temporaries.push_back(upload(*buffer, offset + reach.first, reach.count));
            m_slots.push_back({locate(*temporaries.back(), -reach.first).address});
        }
    }
    for (const Program::Scratch& scratch : program.scratch) {
        temporaries.push_back(allocate(scratch.dtype, scratch.count));
        m_slots.push_back({locate(*temporaries.back(), 0).address});
    }
    m_mayHaveFault = m_mayHaveFault || program.canFault;
    for (std::size_t index = 0; index < program.passes.size(); ++index)
        run(program.passes[index], loaded.pipelines[index]);
}

CommandQueue::Staged Launcher::stageParameters(const EncodedPass& pass)
{
    const auto slotOf = [&](int slot) { return slot == Pass::Operand::noMemory ? Slot{} : m_slots[slot]; };
    std::size_t bytes = pass.parameters.size();
    for (const int slot : pass.operandSlots)
        bytes += paddedForStaging(slotOf(slot).hostBytes.size());
    const CommandQueue::Staged staged = m_queue.stage(bytes);

    std::ranges::copy(pass.parameters, staged.data);
    std::size_t end = pass.parameters.size();
    for (std::size_t operand = 0; operand < pass.operandSlots.size(); ++operand) {
        const Slot slot = slotOf(pass.operandSlots[operand]);
        const VkDeviceAddress address =
            slot.hostBytes.empty() ? slot.address : staged.location.address + end + slot.firstByte;
        std::memcpy(staged.data + operand * pass.operandBytes, &address, sizeof address);
        std::ranges::copy(slot.hostBytes, staged.data + end);
        end += paddedForStaging(slot.hostBytes.size());
    }
    return staged;
}

void Launcher::run(const EncodedPass& pass, VkPipeline pipeline)
{
    const std::int64_t mostGroups = std::clamp<std::int64_t>(CommandQueue::workPerSubmit / pass.workPerGroup, 1,
                                                             m_context->limits().maxComputeWorkGroupCount[0]);
    const VkDeviceAddress faultRecord = locate(*m_faultRecord, 0).address;
    for (std::int64_t first = 0; first < pass.groups; first += mostGroups) {
        const std::int64_t groups = std::min(pass.groups - first, mostGroups);
        m_queue.dispatch(pipeline, stageParameters(pass), {faultRecord, static_cast<std::uint32_t>(first)},
                         static_cast<std::uint32_t>(groups), std::max(groups, groupsAtOnce) * pass.workPerGroup);
    }
}

void Launcher::clearFault()
{
    const FaultRecord none;
    write(*m_faultRecord, 0, std::as_bytes(std::span(&none, 1)));
}

void Launcher::checkFaults()
{
    if (!std::exchange(m_mayHaveFault, false))
        return;
    FaultRecord fault;
    read(*m_faultRecord, 0, std::as_writable_bytes(std::span(&fault, 1)));
    if (fault.kind == 0)
        return;
    clearFault();
    if (fault.kind == FaultRecord::badIndex)
        fail("index {} is out of range for axis {} of size {}", fault.index, fault.axis, fault.size);
    fail("integer division by zero");
}

} // namespace backstep::gpu
