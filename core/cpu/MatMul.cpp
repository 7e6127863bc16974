#include "core/cpu/CpuKernel.h"
#include "core/cpu/SharedProduct.h"

namespace backstep::cpu {
namespace {

template <typename T>
class MatMul : public CpuKernel {
public:
    MatMul(Context context, const MatMulKernel& kernel)
        : CpuKernel(std::move(context)),
          m_leftBatch(dtypeOf<T>(), kernel.batch, kernel.left.strides),
          m_rightBatch(dtypeOf<T>(), kernel.batch, kernel.right.strides),
          m_batchCount(elementCount(kernel.batch)),
          m_shape{matrixOf(kernel.left), matrixOf(kernel.right), nullptr, kernel.m, kernel.n, kernel.k, kernel.n}
    {
        // Vectors run along the result's rows, and a column is the same memory as a row.
        if (m_shape.n == 1 && m_shape.m > 1) {
            m_shape = {m_shape.right.transposed(), m_shape.left.transposed(), nullptr, 1, kernel.m, kernel.k, kernel.m};
            std::swap(m_leftBatch, m_rightBatch);
            std::swap(m_leftBinding, m_rightBinding);
        }
        // A batch of matrices times one matrix is a single taller product.
        const bool rowsContinue = m_shape.m == 1 || m_leftBatch.stride() == m_shape.m * m_shape.left.rowStride;
        if (m_batchCount > 1 && m_rightBatch.isUniform() && m_leftBatch.isOneRun() && rowsContinue) {
            m_shape.left.rowStride = m_leftBatch.stride() / m_shape.m;
            m_shape.m *= std::exchange(m_batchCount, 1);
        }
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        const double work = static_cast<double>(m_batchCount * m_shape.m * m_shape.n) * static_cast<double>(m_shape.k);
        const int parts = partsForProducts(work, workers);
        if (m_shape.k == 0)
            std::fill_n(elementsOf<T>(bindings[2]), m_batchCount * m_shape.m * m_shape.n, T{});
        else if (parts == 1)
            multiplyShare(bindings, 0, 1);
        else
            workers.run(parts, [&](int part, int) { multiplyShare(bindings, part, parts); });
    }

    void expectRepeats(std::span<const Binding> unchanging) override
    {
        m_weight.reset();
        if constexpr (std::is_floating_point_v<T>) {
            if (!unchanging[m_rightBinding].buffer || m_batchCount > 1 || m_shape.k == 0)
                return;
            Product<T> product = m_shape;
            product.right.data = elementsOf<T>(unchanging[m_rightBinding]);
            m_weight = allocateOnHost(dtypeOf<T>(), packedCount(product));
            m_packed = packRight(product, reinterpret_cast<T*>(m_weight->hostData()));
        }
    }

private:
    static Matrix<T> matrixOf(const Access& access)
    {
        return {nullptr, access.strides.end()[-2], access.strides.back()};
    }

    void multiplyShare(std::span<const Binding> bindings, int part, int parts) const
    {
        const bool sharesBatch = m_batchCount >= parts;
        const Tile items = sharesBatch ? shareOf(m_batchCount, 1, part, parts) : Tile{0, m_batchCount};
        for (std::int64_t item = items.start; item < items.start + items.length; ++item) {
            Product<T> product = m_weight ? m_packed : m_shape;
            product.left.data = elementsOf<T>(bindings[m_leftBinding]) + m_leftBatch.offsetOf(item);
            if (!m_weight)
                product.right.data = elementsOf<T>(bindings[m_rightBinding]) + m_rightBatch.offsetOf(item);
            product.result = elementsOf<T>(bindings[2]) + item * product.m * product.n;
            if (!sharesBatch)
                product = partOfProduct(product, part, parts);
            if (product.m == 0 || product.n == 0)
                continue;
            if constexpr (std::is_floating_point_v<T>)
                multiplyExactly(product);
            else
                multiplyPlainly(product);
        }
    }

    Walk m_leftBatch;
    Walk m_rightBatch;
    int m_leftBinding = 0;
    int m_rightBinding = 1;
    std::int64_t m_batchCount;
    Product<T> m_shape;
    /// In a loop: the right operand, laid out once as the kernel likes it, and the product that reads it there.
    std::shared_ptr<Buffer> m_weight;
    Product<T> m_packed;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const MatMulKernel& kernel)
{
    return visitDType(kernel.left.dtype, [&]<typename T>(T) -> std::unique_ptr<CpuKernel> {
        return std::make_unique<MatMul<T>>(context, kernel);
    });
}

} // namespace backstep::cpu
