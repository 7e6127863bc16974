#pragma once

#include "core/jit/Device.h"
#include "core/tensor/Chunks.h"

namespace backstep {

/// The elements under a node of `Chunks`. Copies of two states share what those share.
struct ChunkCopy {
    /// Of a chunk. Other nodes have children.
    std::shared_ptr<Buffer> elements;
    std::shared_ptr<const ChunkCopy> left;
    std::shared_ptr<const ChunkCopy> right;
};

/// Copies the chunks of a buffer that no copy holds yet. Null if the device has no kernel for that.
std::shared_ptr<const ChunkCopy> copyChunks(const std::shared_ptr<Buffer>& buffer, Device& device);
/// Brings a buffer from `withChunks`, which nobody else holds, into the state `wanted`, of which `copy` was made.
/// It writes only the chunks that differ.
void restoreChunks(const std::shared_ptr<Buffer>& buffer, const Chunks& wanted, const ChunkCopy& copy, Device& device);

} // namespace backstep
