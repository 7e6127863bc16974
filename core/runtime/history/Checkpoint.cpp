#include "core/runtime/history/Checkpoint.h"

namespace backstep {
namespace {

const Datum& datumIn(const Machine& machine, Slot slot, Pass pass)
{
    return pass == Pass::Forward ? machine.value(slot) : machine.gradient(slot);
}

/// The buffers in chunks that a loop may go on writing, each with what holds it.
std::map<std::shared_ptr<Buffer>, std::vector<std::pair<Slot, Pass>>> buffersInWriting(const Machine& machine)
{
    std::map<std::shared_ptr<Buffer>, std::vector<std::pair<Slot, Pass>>> found;
    if (machine.block().loopDepth == 0)
        return found;
    const Program& program = machine.engine().program();
    for (const Pass pass : {Pass::Forward, Pass::Backward}) {
        for (Slot slot = pass == Pass::Forward ? program.block(0).endSlot : 0; slot < program.machineSlotCount();
             ++slot) {
            const auto* tensor = std::get_if<Tensor>(&datumIn(machine, slot, pass));
            if (const Chunks* chunks = tensor ? chunksOf(tensor->buffer()) : nullptr; chunks && chunks->root())
                found[tensor->buffer()].emplace_back(slot, pass);
        }
    }
    return found;
}

void setBuffer(Machine& machine, const Checkpoint::ChunkedBuffer& chunked, const std::shared_ptr<Buffer>& buffer)
{
    for (const auto& [slot, pass] : chunked.holders) {
        const auto& tensor = std::get<Tensor>(datumIn(machine, slot, pass));
        machine.replace(slot, Tensor(tensor.sharedLayout(), buffer, tensor.offset()), pass);
    }
}

} // namespace

Checkpoint::Checkpoint(Machine machine, std::size_t mostChunkedBytes) : m_outline(std::move(machine))
{
    for (const auto& [buffer, holders] : buffersInWriting(m_outline)) {
        if (buffer->bytes() > mostChunkedBytes)
            continue;
        if (std::shared_ptr<const ChunkCopy> copy = copyChunks(buffer, m_outline.engine().device())) {
            m_chunked.push_back({buffer->dtype(), *chunksOf(buffer), std::move(copy), holders});
            setBuffer(m_outline, m_chunked.back(), nullptr);
        }
    }
}

Machine Checkpoint::restored() const
{
    return assemble({});
}

void Checkpoint::restore(Machine& machine, const Machine& start) const
{
    if (m_chunked.empty()) {
        machine = m_outline;
        return;
    }
    std::vector<std::shared_ptr<Buffer>> spares;
    for (const auto& [buffer, holders] : buffersInWriting(machine))
        spares.push_back(buffer);
    machine = start;
    machine = assemble(std::move(spares));
}

Machine Checkpoint::assemble(std::vector<std::shared_ptr<Buffer>> spares) const
{
    Machine machine = m_outline;
    Device& device = machine.engine().device();
    for (const ChunkedBuffer& chunked : m_chunked) {
        const std::int64_t count = chunked.chunks.rows() * chunked.chunks.columns();
        const auto spare = std::ranges::find_if(spares, [&](const std::shared_ptr<Buffer>& buffer) {
            return buffer.use_count() == 1 && buffer->dtype() == chunked.dtype && buffer->count() == count;
        });
        const std::shared_ptr<Buffer> buffer =
            spare != spares.end() ? std::move(*spare) : withChunks(device.allocate(chunked.dtype, count));
        restoreChunks(buffer, chunked.chunks, *chunked.copy, device);
        setBuffer(machine, chunked, buffer);
    }
    return machine;
}

} // namespace backstep
