#include "core/runtime/history/ChunkCopy.h"

#include <utility>

namespace backstep {
namespace {

/// Moves elements between the chunks of one buffer and their copies, in one direction.
class ChunkMover {
public:
    ChunkMover(Buffer& buffer, const Chunks& chunks, Device& device, bool isRestoring)
        : m_buffer(buffer),
          m_chunks(chunks),
          m_device(device),
          m_isRestoring(isRestoring),
          m_ofFullChunk(compile(chunks.width())),
          m_ofLastChunk(compile((chunks.columns() - 1) % chunks.width() + 1))
    {
    }

    bool hasKernels() const { return m_ofFullChunk && m_ofLastChunk; }

    std::shared_ptr<const ChunkCopy> copy(Chunks::Node& node)
    {
        if (std::shared_ptr<const ChunkCopy> known = node.copy.lock())
            return known;
        auto made = std::make_shared<ChunkCopy>();
        if (node.left) {
            made->left = copy(*node.left);
            made->right = copy(*node.right);
        } else {
            made->elements = m_device.allocate(m_buffer.dtype(), m_chunks.rows() * node.columns.size());
            transfer(node, *made->elements);
        }
        node.copy = made;
        return made;
    }

    /// `present` is what the buffer has in the place of `node`, or null.
    void restore(const Chunks::Node& node, const ChunkCopy& saved, const Chunks::Node* present)
    {
        if (&node == present)
            return;
        if (!node.left) {
            transfer(node, *saved.elements);
            return;
        }
        restore(*node.left, *saved.left, present ? present->left.get() : nullptr);
        restore(*node.right, *saved.right, present ? present->right.get() : nullptr);
    }

private:
    std::unique_ptr<CompiledKernel> compile(std::int64_t width) const
    {
        const Access inBuffer{m_buffer.dtype(), {m_chunks.columns(), 1}};
        const Access inCopy{m_buffer.dtype(), {width, 1}};
        const Formula load{{m_chunks.rows(), width},
                           {m_isRestoring ? inCopy : inBuffer},
                           {{Primitive::Input, m_buffer.dtype(), {0, -1, -1}}}};
        return m_device.compile(MapKernel{load, {{0, m_isRestoring ? inBuffer : inCopy}}}, Precision::Exact);
    }

    void transfer(const Chunks::Node& chunk, Buffer& elements)
    {
        const Binding inBuffer{&m_buffer, chunk.columns.first};
        const Binding inCopy{&elements};
        CompiledKernel& kernel = chunk.columns.end == m_chunks.columns() ? *m_ofLastChunk : *m_ofFullChunk;
        kernel.launch(m_isRestoring ? std::array{inCopy, inBuffer} : std::array{inBuffer, inCopy});
    }

    Buffer& m_buffer;
    const Chunks& m_chunks;
    Device& m_device;
    bool m_isRestoring;
    std::unique_ptr<CompiledKernel> m_ofFullChunk;
    std::unique_ptr<CompiledKernel> m_ofLastChunk;
};

} // namespace

std::shared_ptr<const ChunkCopy> copyChunks(const std::shared_ptr<Buffer>& buffer, Device& device)
{
    const Chunks& chunks = *chunksOf(buffer);
    ChunkMover mover(*buffer, chunks, device, false);
    return mover.hasKernels() ? mover.copy(*chunks.root()) : nullptr;
}

void restoreChunks(const std::shared_ptr<Buffer>& buffer, const Chunks& wanted, const ChunkCopy& copy, Device& device)
{
    const Chunks present = std::exchange(*chunksOf(buffer), wanted);
    ChunkMover(*buffer, wanted, device, true)
        .restore(*wanted.root(), copy, present.isCutLike(wanted) ? present.root().get() : nullptr);
}

} // namespace backstep
