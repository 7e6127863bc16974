#include "core/tensor/Buffer.h"

#include "core/base/Error.h"

#include <array>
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

class HeapBuffer : public Buffer {
public:
    HeapBuffer(DType dtype, std::int64_t count, std::byte* storage) : Buffer(dtype, count, storage) {}
    ~HeapBuffer() override { ::operator delete(hostData()); }
};

} // namespace

std::shared_ptr<Buffer> allocateOnHost(DType dtype, std::int64_t count)
{
    const std::size_t bytes = static_cast<std::size_t>(count) * elementSize(dtype);
    if (bytes <= InlineBuffer::capacity)
        return std::make_shared<InlineBuffer>(dtype, count);
    auto* storage = static_cast<std::byte*>(::operator new(bytes, std::nothrow));
    if (!storage)
        fail("out of memory: a tensor needs {} bytes", bytes);
    return std::make_shared<HeapBuffer>(dtype, count, storage);
}

} // namespace backstep
