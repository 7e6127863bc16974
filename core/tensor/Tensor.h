#pragma once

#include "core/tensor/Buffer.h"
#include "core/tensor/Layout.h"

#include <cassert>
#include <span>

namespace backstep {

/// An immutable strided view of a shared buffer; cheap to copy.
/// It may be undefined (an absent gradient), or have a layout and no data (a value whose memory was freed).
class Tensor {
public:
    Tensor() = default;
    Tensor(std::shared_ptr<const Layout> layout, std::shared_ptr<Buffer> buffer, std::int64_t offset = 0)
        : m_layout(std::move(layout)), m_buffer(std::move(buffer)), m_offset(offset)
    {
    }
    Tensor(Layout layout, std::shared_ptr<Buffer> buffer, std::int64_t offset = 0);

    // Row-major tensors on the host. For a complex dtype, the values are the real parts.
    static Tensor uninitialized(DType dtype, Dims sizes);
    static Tensor full(DType dtype, Dims sizes, double value);
    static Tensor fromDoubles(DType dtype, Dims sizes, ArrayRef<double> values);
    static Tensor fromInts(DType dtype, Dims sizes, DimsRef values);
    template <typename T>
    static Tensor scalar(T value)
    {
        Tensor result = uninitialized(dtypeOf<T>(), {});
        result.writable<T>()[0] = value;
        return result;
    }

    bool defined() const { return m_layout != nullptr; }
    bool hasData() const { return m_buffer != nullptr; }
    bool isOnHost() const { return m_buffer && m_buffer->isOnHost(); }

    const Layout& layout() const { return *m_layout; }
    const std::shared_ptr<const Layout>& sharedLayout() const { return m_layout; }
    const std::shared_ptr<Buffer>& buffer() const { return m_buffer; }
    std::int64_t offset() const { return m_offset; }
    DType dtype() const { return m_layout->dtype; }
    int rank() const { return m_layout->rank(); }
    DimsRef sizes() const { return m_layout->sizes; }
    DimsRef strides() const { return m_layout->strides; }
    std::int64_t count() const { return elementCount(sizes()); }

    Tensor withoutData() const { return {m_layout, nullptr}; }
    void dropData() { m_buffer.reset(); }

    // Views. They copy nothing, and work wherever the buffer is.
    Tensor permuted(DimsRef order) const;
    Tensor broadcastTo(DimsRef newSizes) const;
    Tensor sliced(int axis, std::int64_t start, std::int64_t length, std::int64_t step = 1) const;
    /// The same memory as another dtype that is held alike. Nothing is rounded.
    Tensor relabeled(DType newDType) const;
    /// A complex tensor as its parts, along a new last axis of 2. Any other comes back as it is.
    Tensor asPairs() const;
    /// The opposite, for pairs that lie as complex numbers do. Those of a row-major tensor of its own always do.
    Tensor asComplex() const;
    /// One position along `axis`, which is dropped.
    Tensor selected(int axis, std::int64_t index) const;
    /// Copies, and so needs a host tensor, only where no strides give the new shape.
    Tensor reshaped(DimsRef newSizes) const;

    // The rest is for host tensors. Whatever would drop an imaginary part fails.
    /// Itself if row-major, else a copy that is.
    Tensor contiguous() const;
    /// Converts as `convertElement` does, and then rounds or wraps to a narrow dtype.
    Tensor converted(DType newDType) const;
    /// Of a complex tensor, in float64, and NaN where either part is. Any other comes back as it is.
    Tensor magnitudesIfComplex() const;
    double at(DimsRef index) const;
    /// The only element.
    double item() const;
    std::vector<double> toDoubles() const;
    Dims toInts() const;
    /// Of a row-major tensor, as it is held: `packElements` gives a file's bytes.
    std::span<const std::byte> bytes() const;
    /// Of a row-major tensor that has not been shared yet.
    std::span<std::byte> writableBytes();
    template <typename T>
    std::span<T> writable()
    {
        assert(dtypeOf<T>() == heldAs(dtype()));
        return {reinterpret_cast<T*>(writableBytes().data()), static_cast<std::size_t>(count())};
    }
    /// The first element; the others follow by strides.
    template <typename T>
    const T* data() const
    {
        assert(isOnHost() && dtypeOf<T>() == heldAs(dtype()));
        return reinterpret_cast<const T*>(m_buffer->hostData()) + m_offset;
    }

private:
    std::shared_ptr<const Layout> m_layout;
    std::shared_ptr<Buffer> m_buffer;
    std::int64_t m_offset = 0;
};

/// Same type, shape and bits, whatever the strides. For host tensors.
bool sameBits(const Tensor& left, const Tensor& right);
/// "f32[2,3]"
std::string formatType(DType dtype, DimsRef sizes);

struct NamedTensor {
    std::string name;
    Tensor tensor;
};
/// In a meaningful order: that of a file, or of a graph's inputs or outputs.
using NamedTensors = std::vector<NamedTensor>;

/// Null if there is none.
const Tensor* findTensor(const NamedTensors& tensors, std::string_view name);

} // namespace backstep
