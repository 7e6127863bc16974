#include "core/cpu/CpuKernel.h"
#include "core/cpu/Product.h"

#include <cblas.h>

namespace backstep::cpu {
namespace {

/// Below this many multiplications, or with few rows or columns, OpenBLAS's set-up outweighs its threads.
constexpr double worthBlas = 256.0 * 256 * 256;
constexpr std::int64_t narrowestForBlas = 32;

struct BlasLayout {
    CBLAS_TRANSPOSE transpose = CblasNoTrans;
    blasint leading = 0;
};

template <typename T>
std::optional<BlasLayout> blasLayout(const Matrix<T>& matrix, std::int64_t rows, std::int64_t columns)
{
    if (std::max({matrix.rowStride, matrix.columnStride, rows, columns}) > std::numeric_limits<blasint>::max())
        return std::nullopt;
    if (matrix.columnStride == 1 && matrix.rowStride >= columns)
        return BlasLayout{CblasNoTrans, static_cast<blasint>(matrix.rowStride)};
    if (matrix.rowStride == 1 && matrix.columnStride >= rows)
        return BlasLayout{CblasTrans, static_cast<blasint>(matrix.columnStride)};
    return std::nullopt;
}

/// False where the strides are not ones that BLAS takes.
template <typename T>
bool multiplyWithBlas(const Product<T>& product)
{
    const auto left = blasLayout(product.left, product.m, product.k);
    const auto right = blasLayout(product.right, product.k, product.n);
    if (!left || !right)
        return false;
    const auto call = [&](auto gemm) {
        const auto n = static_cast<blasint>(product.n);
        gemm(CblasRowMajor, left->transpose, right->transpose, static_cast<blasint>(product.m), n,
             static_cast<blasint>(product.k), 1, product.left.data, left->leading, product.right.data, right->leading,
             0, product.result, n);
    };
    if constexpr (std::is_same_v<T, float>)
        call(cblas_sgemm);
    else
        call(cblas_dgemm);
    return true;
}

template <typename T>
class MatMul : public CpuKernel {
public:
    MatMul(Context context, const MatMulKernel& kernel, Precision precision)
        : CpuKernel(std::move(context)),
          m_leftBatch(dtypeOf<T>(), kernel.batch, kernel.left.strides),
          m_rightBatch(dtypeOf<T>(), kernel.batch, kernel.right.strides),
          m_batchCount(elementCount(kernel.batch)),
          m_shape{matrixOf(kernel.left), matrixOf(kernel.right), nullptr, kernel.m, kernel.n, kernel.k}
    {
        // A batch of matrices times one matrix is a single taller product.
        const bool rowsContinue = m_shape.m == 1 || m_leftBatch.stride() == m_shape.m * m_shape.left.rowStride;
        if (m_rightBatch.isUniform() && m_leftBatch.isOneRun() && rowsContinue) {
            m_shape.left.rowStride = m_leftBatch.stride() / m_shape.m;
            m_shape.m *= std::exchange(m_batchCount, 1);
        }
        m_prefersBlas = precision == Precision::Fast && std::min(m_shape.m, m_shape.n) >= narrowestForBlas &&
                        static_cast<double>(m_shape.m * m_shape.n) * static_cast<double>(m_shape.k) >= worthBlas;
    }

private:
    static Matrix<T> matrixOf(const Access& access)
    {
        return {nullptr, access.strides.end()[-2], access.strides.back()};
    }

    void run(std::span<const Binding> bindings, Workspace& /*workspace*/) override
    {
        Product<T> product = m_shape;
        product.result = elementsOf<T>(bindings[2]);
        if (product.k == 0) {
            std::fill_n(product.result, m_batchCount * product.m * product.n, T{});
            return;
        }
        for (std::int64_t item = 0; item < m_batchCount; ++item, product.result += product.m * product.n) {
            product.left.data = elementsOf<T>(bindings[0]) + m_leftBatch.offsetOf(item);
            product.right.data = elementsOf<T>(bindings[1]) + m_rightBatch.offsetOf(item);
            if constexpr (!std::is_floating_point_v<T>)
                multiplyPlainly(product);
            else if (!m_prefersBlas || !multiplyWithBlas(product))
                multiplyExactly(product);
        }
    }

    Walk m_leftBatch;
    Walk m_rightBatch;
    std::int64_t m_batchCount;
    Product<T> m_shape;
    bool m_prefersBlas = false;
};

} // namespace

std::unique_ptr<CompiledKernel> compileKernel(Context context, const MatMulKernel& kernel, Precision precision)
{
    return visitDType(kernel.left.dtype, [&]<typename T>(T) -> std::unique_ptr<CompiledKernel> {
        return std::make_unique<MatMul<T>>(std::move(context), kernel, precision);
    });
}

} // namespace backstep::cpu
