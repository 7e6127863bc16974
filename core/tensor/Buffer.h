#pragma once

#include "core/tensor/DType.h"

#include <memory>

namespace backstep {

/// Storage for elements of one type, on the host or on a device. It is written only while it is
/// being filled, or by its sole owner.
class Buffer {
public:
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    virtual ~Buffer() = default;

    DType dtype() const { return m_dtype; }
    std::int64_t count() const { return m_count; }
    std::size_t bytes() const { return static_cast<std::size_t>(m_count) * elementSize(m_dtype); }
    /// Null for a buffer on a device.
    std::byte* hostData() const { return m_hostData; }

protected:
    Buffer(DType dtype, std::int64_t count, std::byte* hostData) : m_dtype(dtype), m_count(count), m_hostData(hostData)
    {
    }

private:
    DType m_dtype;
    std::int64_t m_count;
    std::byte* m_hostData;
};

/// Uninitialised host memory. Fails with a message where there is not enough.
std::shared_ptr<Buffer> allocateOnHost(DType dtype, std::int64_t count);

} // namespace backstep
