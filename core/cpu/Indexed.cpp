#include "core/base/Error.h"
#include "core/base/Fault.h"
#include "core/cpu/Arithmetic.h"
#include "core/cpu/CpuKernel.h"

namespace backstep::cpu {
namespace {

Dims withoutStep(Dims strides, int axis)
{
    strides[axis] = 0;
    return strides;
}

/// Turns indices into offsets in the indexed tensor, a tile at a time.
class Locator {
public:
    explicit Locator(const Indexing& indexing)
        : m_indexType(indexing.index.dtype),
          m_index(m_indexType, indexing.sizes, indexing.index.strides),
          m_origins(indexing.indexed.dtype, indexing.sizes, withoutStep(indexing.indexed.strides, indexing.axis)),
          m_axis(indexing.axis),
          m_axisSize(indexing.axisSize),
          m_axisStride(indexing.indexed.strides[indexing.axis])
    {
    }

    /// Calls `visit(offset in the indexed tensor, its stride, position in the tile, length)` for the whole tile.
    /// Where one index serves a row, that row is one run. Uses the register.
    template <typename Visit>
    void forEachRun(const Binding& index, Tile tile, Register& spare, Visit visit) const
    {
        if (m_indexType == DType::Int32)
            walk<std::int32_t>(index, tile, spare, visit);
        else
            walk<std::int64_t>(index, tile, spare, visit);
    }

private:
    std::int64_t offsetOf(std::int64_t index) const
    {
        if (index < -m_axisSize || index >= m_axisSize)
            failForOperand("index {} is out of range for axis {} of size {}", index, m_axis, m_axisSize);
        return (index < 0 ? index + m_axisSize : index) * m_axisStride;
    }

    template <typename Index, typename Visit>
    void walk(const Binding& index, Tile tile, Register& spare, Visit visit) const
    {
        constexpr std::int64_t worthARun = 8;
        const std::int64_t stride = m_origins.stride();
        if (m_index.stride() == 0 && m_index.runLength() >= worthARun) {
            m_index.forEachRun(tile, [&](std::int64_t at, std::int64_t first, std::int64_t count) {
                const std::int64_t offset = offsetOf(elementsOf<Index>(index)[at]);
                m_origins.forEachRun({tile.start + first, count},
                                     [&](std::int64_t origin, std::int64_t done, std::int64_t length) {
                                         visit(origin + offset, stride, first + done, length);
                                     });
            });
            return;
        }
        const auto* indices = reinterpret_cast<const Index*>(m_index.view(bytesOf(index, m_index), tile, spare.data()));
        m_origins.forEachRun(tile, [&](std::int64_t origin, std::int64_t done, std::int64_t length) {
            for (std::int64_t i = 0; i < length; ++i)
                visit(origin + i * stride + offsetOf(indices[done + i]), 1, done + i, 1);
        });
    }

    DType m_indexType;
    Walk m_index;
    /// Where each element would be if its index were 0.
    Walk m_origins;
    int m_axis;
    std::int64_t m_axisSize;
    std::int64_t m_axisStride;
};

class Gather : public CpuKernel {
public:
    Gather(Context context, const Indexing& indexing)
        : CpuKernel(std::move(context)),
          m_locator(indexing),
          m_dtype(indexing.indexed.dtype),
          m_count(elementCount(indexing.sizes))
    {
    }

private:
    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        Register& spare = *workers.workspace().registers(1);
        visitDType(m_dtype, [&]<typename T>(T) {
            const T* source = elementsOf<T>(bindings[0]);
            forEachTile({0, m_count}, [&](Tile tile) {
                T* result = elementsOf<T>(bindings[2]) + tile.start;
                m_locator.forEachRun(
                    bindings[1], tile, spare,
                    [&](std::int64_t offset, std::int64_t stride, std::int64_t done, std::int64_t length) {
                        if (stride == 1 && length > 1) {
                            std::copy_n(source + offset, length, result + done);
                            return;
                        }
                        for (std::int64_t i = 0; i < length; ++i)
                            result[done + i] = source[offset + i * stride];
                    });
            });
        });
    }

    Locator m_locator;
    DType m_dtype;
    std::int64_t m_count;
};

template <typename T>
void combineInto(T* target, std::int64_t stride, std::span<const T> values, Combine combine)
{
    const auto each = [&](auto combined) {
        for (std::int64_t i = 0; i < std::ssize(values); ++i)
            target[i * stride] = combined(target[i * stride], values[i]);
    };
    switch (combine) {
    case Combine::Replace: return each([](T, T value) { return value; });
    case Combine::Add: return each(add);
    case Combine::Multiply: return each(multiply);
    case Combine::Max: return each(maximum);
    case Combine::Min: return each(minimum);
    }
}

class Scatter : public CpuKernel {
public:
    Scatter(Context context, const ScatterKernel& kernel)
        : CpuKernel(std::move(context)),
          m_locator(kernel.indexing),
          m_dtype(kernel.values.dtype),
          m_values(m_dtype, kernel.indexing.sizes, kernel.values.strides),
          m_count(elementCount(kernel.indexing.sizes)),
          m_combine(kernel.combine)
    {
    }

private:
    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        Register* registers = workers.workspace().registers(2);
        visitDType(m_dtype, [&]<typename T>(T) {
            T* target = elementsOf<T>(bindings[2]);
            forEachTile({0, m_count}, [&](Tile tile) {
                const auto* values = reinterpret_cast<const T*>(
                    m_values.view(bytesOf(bindings[1], m_values), tile, registers[1].data()));
                m_locator.forEachRun(
                    bindings[0], tile, registers[0],
                    [&](std::int64_t offset, std::int64_t stride, std::int64_t done, std::int64_t length) {
                        combineInto(target + offset, stride, std::span(values + done, length), m_combine);
                    });
            });
        });
    }

    Locator m_locator;
    DType m_dtype;
    Walk m_values;
    std::int64_t m_count;
    Combine m_combine;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const GatherKernel& kernel)
{
    return std::make_unique<Gather>(context, kernel.indexing);
}

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const ScatterKernel& kernel)
{
    return std::make_unique<Scatter>(context, kernel);
}

} // namespace backstep::cpu
