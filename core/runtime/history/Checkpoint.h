#pragma once

#include "core/runtime/history/ChunkCopy.h"
#include "core/runtime/machine/Machine.h"

namespace backstep {

/// A machine at one position. Holding a large tensor that a loop writes slice by slice would make the next write copy
/// it. So it has such a tensor's chunks instead, and shares those that have not changed with other checkpoints.
class Checkpoint {
public:
    struct ChunkedBuffer {
        DType dtype = DType::Float32;
        Chunks chunks;
        std::shared_ptr<const ChunkCopy> copy;
        /// The values and the gradients that view it.
        std::vector<std::pair<Slot, Pass>> holders;
    };

    /// It holds a buffer of more than `mostChunkedBytes` whole.
    Checkpoint(Machine machine, std::size_t mostChunkedBytes);

    /// The machine, without the elements of the chunked buffers.
    const Machine& outline() const { return m_outline; }
    const std::vector<ChunkedBuffer>& chunkedBuffers() const { return m_chunked; }

    Machine restored() const;
    /// Uses the machine's own large buffers again. If it fails, the machine is left at the start of the run.
    void restore(Machine& machine, const Machine& start) const;

private:
    Machine assemble(std::vector<std::shared_ptr<Buffer>> spares) const;

    Machine m_outline;
    std::vector<ChunkedBuffer> m_chunked;
};

} // namespace backstep
