#include "core/base/Error.h"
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

    /// Uses the first two registers.
    const std::int64_t* locate(const Binding& index, Tile tile, Register* registers) const
    {
        const std::byte* indices = m_index.view(bytesOf(index, m_index), tile, registers[0].data());
        auto* offsets = reinterpret_cast<std::int64_t*>(registers[1].data());
        if (m_indexType == DType::Int32)
            locateAll(reinterpret_cast<const std::int32_t*>(indices), tile, offsets);
        else
            locateAll(reinterpret_cast<const std::int64_t*>(indices), tile, offsets);
        return offsets;
    }

private:
    template <typename Index>
    void locateAll(const Index* indices, Tile tile, std::int64_t* offsets) const
    {
        const std::int64_t size = m_axisSize;
        const std::int64_t axisStride = m_axisStride;
        const std::int64_t stride = m_origins.stride();
        m_origins.forEachRun(tile, [&](std::int64_t origin, std::int64_t done, std::int64_t length) {
            for (std::int64_t i = 0; i < length; ++i) {
                const std::int64_t index = indices[done + i];
                if (index < -size || index >= size)
                    fail("index {} is out of range for axis {} of size {}", index, m_axis, size);
                offsets[done + i] = origin + i * stride + (index < 0 ? index + size : index) * axisStride;
            }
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
    void run(std::span<const Binding> bindings, Workspace& workspace) override
    {
        forEachTile(m_count, [&](Tile tile) {
            const std::int64_t* offsets = m_locator.locate(bindings[1], tile, workspace.registers(2));
            visitDType(m_dtype, [&]<typename T>(T) {
                const T* source = elementsOf<T>(bindings[0]);
                T* result = elementsOf<T>(bindings[2]) + tile.start;
                for (std::int64_t i = 0; i < tile.length; ++i)
                    result[i] = source[offsets[i]];
            });
        });
    }

    Locator m_locator;
    DType m_dtype;
    std::int64_t m_count;
};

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
    void run(std::span<const Binding> bindings, Workspace& workspace) override
    {
        Register* registers = workspace.registers(3);
        forEachTile(m_count, [&](Tile tile) {
            const std::int64_t* offsets = m_locator.locate(bindings[0], tile, registers);
            const std::byte* packed = m_values.view(bytesOf(bindings[1], m_values), tile, registers[2].data());
            visitDType(m_dtype, [&]<typename T>(T) {
                const auto* values = reinterpret_cast<const T*>(packed);
                T* target = elementsOf<T>(bindings[2]);
                for (std::int64_t i = 0; i < tile.length; ++i)
                    target[offsets[i]] = m_combine == Combine::Add ? add(target[offsets[i]], values[i]) : values[i];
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

std::unique_ptr<CompiledKernel> compileKernel(Context context, const GatherKernel& kernel)
{
    return std::make_unique<Gather>(std::move(context), kernel.indexing);
}

std::unique_ptr<CompiledKernel> compileKernel(Context context, const ScatterKernel& kernel)
{
    return std::make_unique<Scatter>(std::move(context), kernel);
}

} // namespace backstep::cpu
