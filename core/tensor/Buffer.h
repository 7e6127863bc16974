#pragma once

#include "core/tensor/DType.h"

#include <functional>
#include <memory>

namespace backstep {

/// Storage for elements of one type, on the host or on a device. It is written only while it is
/// being filled, or by its sole owner.
class Buffer {
public:
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    virtual ~Buffer() = default;

    /// Never a narrow one, and never complex: a complex element is two of a buffer's.
    DType dtype() const { return m_dtype; }
    std::int64_t count() const { return m_count; }
    std::size_t bytes() const { return static_cast<std::size_t>(m_count) * elementSize(m_dtype); }
    bool isOnHost() const { return m_hostData || m_isDeferred; }
    /// Null for a buffer on a device. Loads a deferred one, which may fail.
    std::byte* hostData() const { return m_isDeferred ? load() : m_hostData; }
    virtual bool isLoaded() const { return true; }

protected:
    Buffer(DType dtype, std::int64_t count, std::byte* hostData, bool isDeferred = false)
        : m_dtype(heldAs(realTypeOf(dtype))),
          m_isDeferred(isDeferred),
          m_count(count * partCount(dtype)),
          m_hostData(hostData)
    {
    }

private:
    virtual std::byte* load() const { return m_hostData; }

    DType m_dtype;
    bool m_isDeferred;
    std::int64_t m_count;
    std::byte* m_hostData;
};

/// Uninitialised host memory. Fails with a message where there is not enough.
std::shared_ptr<Buffer> allocateOnHost(DType dtype, std::int64_t count);
/// Host memory that is allocated, and given to `fill`, when any thread first needs its elements. If `fill` fails,
/// so does that use, and the next one tries again.
std::shared_ptr<Buffer> deferOnHost(DType dtype, std::int64_t count, std::function<void(std::span<std::byte>)> fill);

} // namespace backstep
