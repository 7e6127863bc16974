#include "gpu/Launcher.h"

#include "core/base/Error.h"
#include "core/base/Fault.h"

#include <cstring>

namespace backstep::gpu {
namespace {

/// More of a host binding than this goes to device memory first.
constexpr std::size_t largestStagedOperand = 4096;
constexpr std::size_t stagedAlignment = 16;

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
      m_onShader(options.onShader),
      m_pipelines(*m_context),
      m_queue(*m_context, m_pipelines.layout(), counters),
      m_faultRecord(allocate(DType::Int64, sizeof(FaultRecord) / sizeof(std::int64_t))),
      m_true(upload(*Tensor::scalar(true).buffer(), 0, 1))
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

Location Launcher::locate(const Buffer& buffer, std::int64_t offset)
{
    if (const auto* pending = dynamic_cast<const PendingUpload*>(&buffer)) {
        if (!pending->copy) {
            pending->copy = upload(*pending->source, pending->offset, pending->count());
            pending->source.reset();
        }
        return locate(*pending->copy, offset);
    }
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
    for (EncodedPass& pass : loaded.program.passes) {
        if (m_onShader)
            m_onShader(pass.source);
        loaded.pipelines.push_back(m_pipelines.get(std::exchange(pass.source, {})));
    }
    return loaded;
}

Launcher::Slot Launcher::deviceSlot(const Buffer& buffer, std::int64_t offset, Reach reach)
{
    if (reach.count == 0)
        return {};
    assert(offset + reach.first >= 0 && offset + reach.first + reach.count <= buffer.count());
    const VkDeviceAddress address = locate(buffer, offset).address;
    const std::size_t size = elementSize(buffer.dtype());
    return {{address}, {address + reach.first * size, reach.count * size}};
}

Launcher::Slot Launcher::slotFor(Binding binding, Reach reach, Temporaries& temporaries)
{
    const auto [buffer, offset] = binding;
    if (reach.count == 0)
        return {};
    if (!buffer->hostData())
        return deviceSlot(*buffer, offset, reach);
    const auto bytes = hostBytesOf(*buffer, offset + reach.first, reach.count);
    if (bytes.size() <= largestStagedOperand)
        return {.hostBytes = bytes, .firstByte = -reach.first * elementSize(buffer->dtype())};
    temporaries.push_back(upload(*buffer, offset + reach.first, reach.count));
    return deviceSlot(*temporaries.back(), -reach.first, reach);
}

Launcher::Slot Launcher::scratchSlot(const Program::Slot& slot, Temporaries& temporaries)
{
    temporaries.push_back(allocate(*slot.scratch, slot.reach.count));
    return deviceSlot(*temporaries.back(), 0, slot.reach);
}

Launcher::Slot Launcher::movingSlot(const LoopKernel::Operand& operand, std::span<const Binding> bindings, Reach reach,
                                    std::int64_t first, std::int64_t trips)
{
    if (reach.count == 0)
        return {};
    const auto [buffer, offset] = bindings[operand.binding];
    const std::int64_t start = operand.offsetOn(first);
    const std::int64_t step = operand.offsetOn(first + 1) - start;
    const std::int64_t farthest = step * (operand.alternates ? std::min<std::int64_t>(trips - 1, 1) : trips - 1);
    Slot slot = deviceSlot(*buffer, offset + start,
                           {reach.first + std::min<std::int64_t>(farthest, 0), reach.count + std::abs(farthest)});
    slot.place.tripBytes = step * static_cast<std::int64_t>(elementSize(buffer->dtype()));
    slot.place.tripMask = operand.alternates ? 1 : -1;
    return slot;
}

void Launcher::launch(const LoadedProgram& loaded, std::span<const Binding> bindings)
{
    assert(!bindings.back().buffer->hostData());
    Temporaries temporaries;
    auto binding = bindings.begin();
    m_slots.clear();
    for (const Program::Slot& slot : loaded.program.memory)
        m_slots.push_back(slot.scratch ? scratchSlot(slot, temporaries) : slotFor(*binding++, slot.reach, temporaries));
    assert(binding == bindings.end());
    run(loaded, {});
}

std::int64_t Launcher::launchLoop(const LoadedProgram& body, const LoopSchedule& schedule,
                                  std::span<const Binding> bindings, std::int64_t trips)
{
    const std::vector<Program::Slot>& slots = body.program.memory;
    const std::optional<LoopKernel::Operand>& condition = schedule.condition;
    Temporaries temporaries;
    m_slots.clear();
    for (const Program::Slot& slot : slots)
        m_slots.push_back(slot.scratch ? scratchSlot(slot, temporaries) : Slot{});

    for (std::int64_t first = 0; first < trips; first += schedule.tripsPerDispatch) {
        const std::int64_t count = std::min(trips - first, schedule.tripsPerDispatch);
        auto operand = schedule.operands.begin();
        for (std::size_t index = 0; index < slots.size(); ++index) {
            if (!slots[index].scratch)
                m_slots[index] = movingSlot(*operand++, bindings, slots[index].reach, first, count);
        }
        DispatchConstants constants{.trips = static_cast<std::uint32_t>(count)};
        if (condition) {
            const OperandPlace place = movingSlot(*condition, bindings, {0, 1}, first, count).place;
            constants.previousCondition = first > 0 ? place.address - place.tripBytes : locate(*m_true, 0).address;
            constants.condition = place.address;
            constants.conditionStride = place.tripBytes;
        }
        run(body, constants);
    }
    return condition ? tripsThatCount(*condition, bindings[condition->binding], trips) : trips;
}

std::int64_t Launcher::tripsThatCount(const LoopKernel::Operand& condition, Binding binding, std::int64_t trips)
{
    const Reach reach = Reach::of({trips}, {condition.stride});
    std::vector<std::byte> values(reach.count);
    read(*binding.buffer, binding.offset + condition.offsetOn(0) + reach.first, values);
    std::int64_t count = 1;
    while (count < trips && values[(count - 1) * condition.stride - reach.first] != std::byte{0})
        ++count;
    return count;
}

CommandQueue::Staged Launcher::stageParameters(const EncodedPass& pass)
{
    std::size_t bytes = pass.parameters.size();
    for (const EncodedPass::Operand& operand : pass.operands) {
        if (operand.slot != Stage::Operand::noMemory)
            bytes += paddedForStaging(m_slots[operand.slot].hostBytes.size());
    }
    const CommandQueue::Staged staged = m_queue.stage(bytes);

    std::ranges::copy(pass.parameters, staged.data);
    std::size_t end = pass.parameters.size();
    for (std::size_t operand = 0; operand < pass.operands.size(); ++operand) {
        if (pass.operands[operand].slot == Stage::Operand::noMemory)
            continue;
        const Slot& slot = m_slots[pass.operands[operand].slot];
        const OperandPlace place =
            slot.hostBytes.empty() ? slot.place : OperandPlace{staged.location.address + end + slot.firstByte};
        std::memcpy(staged.data + operand * pass.operandBytes, &place, sizeof place);
        std::ranges::copy(slot.hostBytes, staged.data + end);
        end += paddedForStaging(slot.hostBytes.size());
    }
    return staged;
}

void Launcher::noteTouches(const EncodedPass& pass, const DispatchConstants& constants, bool canFault, bool isFirstPass)
{
    m_touches.clear();
    for (const auto [slot, isWritten] : pass.operands) {
        if (slot != Stage::Operand::noMemory)
            m_touches.push_back({m_slots[slot].touch.address, m_slots[slot].touch.bytes, isWritten});
    }
    // So the fault that is reported is the earliest.
    if (canFault)
        m_touches.push_back({constants.faultRecord, sizeof(FaultRecord), true});
    if (constants.previousCondition != 0)
        m_touches.push_back({constants.previousCondition, 1, false});
    // Every pass that is skipped hands on the false condition, but it is enough that the first has.
    if (constants.condition != 0 && isFirstPass)
        m_touches.push_back({constants.condition + constants.conditionStride * (constants.trips - 1), 1, true});
}

void Launcher::run(const LoadedProgram& loaded, DispatchConstants constants)
{
    const Program& program = loaded.program;
    m_mayHaveFault = m_mayHaveFault || program.canFault;
    constants.faultRecord = locate(*m_faultRecord, 0).address;
    for (std::size_t index = 0; index < program.passes.size(); ++index) {
        const EncodedPass& pass = program.passes[index];
        const std::int64_t work = pass.work * constants.trips;
        const std::int64_t mostGroups = std::clamp<std::int64_t>(workPerSubmit / (work * pass.groupSize), 1,
                                                                 m_context->limits().maxComputeWorkGroupCount[0]);
        noteTouches(pass, constants, program.canFault, index == 0);
        for (std::int64_t first = 0; first < pass.groups; first += mostGroups) {
            const std::int64_t groups = std::min(pass.groups - first, mostGroups);
            constants.firstGroup = static_cast<std::uint32_t>(first);
            m_queue.dispatch({.pipeline = loaded.pipelines[index],
                              .staged = stageParameters(pass),
                              .constants = constants,
                              .groups = static_cast<std::uint32_t>(groups),
                              .work = std::max(groups * pass.groupSize, fewestThreadsCharged) * work,
                              .touches = m_touches});
            // The pieces of a pass need no barrier between them.
            m_touches.clear();
        }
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
        failForOperand("index {} is out of range for axis {} of size {}", fault.index, fault.axis, fault.size);
    failForOperand("integer division by zero");
}

} // namespace backstep::gpu
