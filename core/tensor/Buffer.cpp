#include "core/tensor/Buffer.h"

#include "core/base/Limits.h"
#include "core/base/OutOfMemory.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <mutex>
#include <new>

namespace backstep {
namespace {

/// Counters and flags are made on every trip, so they cost one allocation, not two.
class InlineBuffer : public Buffer {
public:
    static constexpr std::size_t capacity = 16;

    InlineBuffer(DType dtype, std::int64_t count) : Buffer(dtype, count, reinterpret_cast<std::byte*>(&m_storage)) {}

private:
    alignas(double) std::array<std::byte, capacity> m_storage{};
};

/// A vector that straddles two cache lines costs two loads. Asking the allocator to align is much slower than this.
class HeapBuffer : public Buffer {
public:
    static constexpr std::size_t alignment = 64;

    HeapBuffer(DType dtype, std::int64_t count, std::byte* block)
        : Buffer(dtype, count, block + -reinterpret_cast<std::uintptr_t>(block) % alignment), m_block(block)
    {
    }
    ~HeapBuffer() override { ::operator delete(m_block); }

private:
    std::byte* m_block;
};

/// A block this large comes fresh from the system, and a fault for each small page would cost more than filling it.
void preferHugePages(std::byte* block, std::size_t bytes)
{
    constexpr std::size_t leastBytes = 32 << 20;
    constexpr std::size_t hugePage = 2 << 20;
    if (bytes < leastBytes)
        return;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(block) % hugePage;
    madvise(block + skipped, (bytes - skipped) / hugePage * hugePage, MADV_HUGEPAGE);
}

class DeferredBuffer : public Buffer {
public:
    using Fill = std::function<void(std::span<std::byte>)>;

    DeferredBuffer(DType dtype, std::int64_t count, Fill fill)
        : Buffer(dtype, count, nullptr, true), m_fill(std::move(fill))
    {
    }

    bool isLoaded() const override { return m_data != nullptr; }

private:
    std::byte* load() const override
    {
        if (std::byte* data = m_data)
            return data;
        const std::scoped_lock lock(m_mutex);
        if (!m_memory) {
            std::shared_ptr<Buffer> memory = allocateOnHost(dtype(), count());
            m_fill({memory->hostData(), bytes()});
            m_fill = {};
            m_memory = std::move(memory);
            m_data = m_memory->hostData();
        }
        return m_data;
    }

    mutable std::mutex m_mutex;
    mutable Fill m_fill;
    mutable std::shared_ptr<Buffer> m_memory;
    mutable std::atomic<std::byte*> m_data = nullptr;
};

} // namespace

std::shared_ptr<Buffer> deferOnHost(DType dtype, std::int64_t count, std::function<void(std::span<std::byte>)> fill)
{
    return std::make_shared<DeferredBuffer>(dtype, count, std::move(fill));
}

std::shared_ptr<Buffer> allocateOnHost(DType dtype, std::int64_t count)
{
    const std::size_t bytes = static_cast<std::size_t>(count) * elementSize(dtype);
    if (bytes <= InlineBuffer::capacity)
        return std::make_shared<InlineBuffer>(dtype, count);
    limits::countTensor(bytes);
    auto* block = static_cast<std::byte*>(
        ::operator new(bytes + HeapBuffer::alignment - alignof(std::max_align_t), std::nothrow));
    if (!block)
        throw OutOfMemory(fmt::format("out of memory: a tensor needs {} bytes", bytes));
    preferHugePages(block, bytes);
    return std::make_shared<HeapBuffer>(dtype, count, block);
}

} // namespace backstep
