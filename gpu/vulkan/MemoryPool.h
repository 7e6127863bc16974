#pragma once

#include "gpu/vulkan/Allocation.h"

#include <list>
#include <mutex>

namespace backstep::gpu {

/// Device memory for tensors: blocks in classes of size, cut from slabs.
///
/// A released block is reused at once, even while work on it is pending. That is safe because only
/// commands touch it, and the one queue runs them in order. Only `freeIdleSlabs` needs a wait.
/// Blocks may be released on any thread.
class MemoryPool {
public:
    struct Slab {
        Allocation allocation;
        std::size_t sizeClass = 0;
        std::size_t bytes = 0;
        /// How much has been cut into blocks.
        std::size_t cutBytes = 0;
        std::int64_t blocksInUse = 0;
    };

    struct Block {
        Slab* slab = nullptr;
        std::size_t offset = 0;

        Location location() const { return slab->allocation.start() + offset; }
    };

    explicit MemoryPool(std::shared_ptr<const Context> context) : m_context(std::move(context)) {}

    /// Empty where that needs a new slab.
    std::optional<Block> reuse(std::size_t bytes);
    /// A block of a new slab.
    Block grow(std::size_t bytes);
    void release(Block block);

    /// Whether so much lies idle that it should be freed before the pool grows.
    bool isWasteful() const;
    /// No work may be pending.
    void freeIdleSlabs();

private:
    struct SizeClass {
        std::vector<Block> freeBlocks;
        /// The only slab that may have room left.
        Slab* newest = nullptr;
        std::size_t slabBytes = 0;
    };

    Block use(Block block);

    std::shared_ptr<const Context> m_context;
    mutable std::mutex m_mutex;
    std::list<Slab> m_slabs;
    std::vector<SizeClass> m_classes;
    std::size_t m_slabBytes = 0;
    /// Of slabs with no block in use.
    std::size_t m_idleBytes = 0;
};

/// A tensor's storage on a Vulkan device.
class DeviceBuffer : public Buffer {
public:
    DeviceBuffer(DType dtype, std::int64_t count, std::shared_ptr<MemoryPool> pool, MemoryPool::Block block)
        : Buffer(dtype, count, nullptr), m_pool(std::move(pool)), m_block(block)
    {
    }
    ~DeviceBuffer() override { m_pool->release(m_block); }

    const MemoryPool* pool() const { return m_pool.get(); }
    Location location() const { return m_block.location(); }

private:
    std::shared_ptr<MemoryPool> m_pool;
    MemoryPool::Block m_block;
};

/// Stands for a weight that is still in its file. It is read and uploaded when a command first needs it.
struct PendingUpload : Buffer {
    PendingUpload(std::shared_ptr<Buffer> whole, std::int64_t first, std::int64_t length)
        : Buffer(whole->dtype(), length, nullptr), source(std::move(whole)), offset(first)
    {
    }

    bool isLoaded() const override { return !source || source->isLoaded(); }

    /// Null once there is a copy, which may then be written to.
    mutable std::shared_ptr<Buffer> source;
    std::int64_t offset;
    mutable std::shared_ptr<Buffer> copy;
};

} // namespace backstep::gpu
