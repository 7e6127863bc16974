#include "core/cpu/Arithmetic.h"
#include "core/cpu/Evaluator.h"

namespace backstep::cpu {
namespace {

/// Float32 sums are kept in double, and rounded (or overflow) once at the end.
template <typename T>
using SumOf = std::conditional_t<std::is_same_v<T, float>, double, T>;

/// Folds a run into independent lanes, which compilers turn into vectors, and then folds those.
template <typename T, typename Fold>
T foldRun(const T* values, std::int64_t length, T total, Fold fold)
{
    constexpr std::int64_t lanes = 16;
    std::int64_t i = 0;
    if (length >= lanes) {
        std::array<T, lanes> partial{};
        std::copy_n(values, lanes, partial.begin());
        for (i = lanes; i + lanes <= length; i += lanes) {
            for (std::int64_t lane = 0; lane < lanes; ++lane)
                partial[lane] = fold(partial[lane], values[i + lane]);
        }
        for (std::int64_t half = lanes / 2; half > 0; half /= 2) {
            for (std::int64_t lane = 0; lane < half; ++lane)
                partial[lane] = fold(partial[lane], partial[lane + half]);
        }
        total = fold(total, partial[0]);
    }
    for (; i < length; ++i)
        total = fold(total, values[i]);
    return total;
}

template <typename T, typename Fold>
void foldEach(T* totals, const T* values, std::int64_t length, Fold fold)
{
    for (std::int64_t i = 0; i < length; ++i)
        totals[i] = fold(totals[i], values[i]);
}

// Float32 sums are the common case, and have vector code.
double foldRun(const float* values, std::int64_t length, double total, decltype(add) /*fold*/)
{
    return total + sumOf(values, length);
}

void foldEach(double* totals, const float* values, std::int64_t length, decltype(add) /*fold*/)
{
    addEach(totals, values, length);
}

Dims keptSizes(const ReduceKernel& kernel)
{
    Dims sizes = kernel.formula.sizes;
    for (const std::int64_t axis : kernel.axes)
        sizes[axis] = 1;
    return sizes;
}

/// Leads from each element of the formula to the result that it goes into.
Walk walkToResults(const ReduceKernel& kernel)
{
    Dims strides = rowMajorStrides(keptSizes(kernel));
    for (const std::int64_t axis : kernel.axes)
        strides[axis] = 0;
    return {kernel.formula.steps.back().dtype, kernel.formula.sizes, strides};
}

/// Tiles follow the row-major order of the sizes, so the order of folding owes nothing to strides.
class Reduction : public CpuKernel {
public:
    Reduction(Context context, const ReduceKernel& kernel)
        : CpuKernel(std::move(context)),
          m_primitive(kernel.primitive),
          m_dtype(kernel.formula.steps.back().dtype),
          m_step(countOf(kernel.formula.steps) - 1),
          m_evaluator(kernel.formula, {m_step}),
          m_results(walkToResults(kernel)),
          m_resultCount(elementCount(keptSizes(kernel)))
    {
    }

private:
    void run(std::span<const Binding> bindings, Workspace& workspace) override
    {
        m_evaluator.bind(bindings, workspace);
        visitDType(m_dtype, [&]<typename T>(T) { reduce(elementsOf<T>(bindings.back()), workspace); });
    }

    template <typename T>
    void reduce(T* results, Workspace& workspace)
    {
        using Limits = std::numeric_limits<T>;
        if (m_primitive == Primitive::ReduceMax) {
            fold<T>(results, Limits::has_infinity ? negate(Limits::infinity()) : Limits::lowest(), maximum);
        } else if (m_primitive == Primitive::ReduceMin) {
            fold<T>(results, Limits::has_infinity ? Limits::infinity() : Limits::max(), minimum);
        } else if (m_primitive == Primitive::ReduceProduct) {
            fold<T>(results, T{1}, multiply);
        } else if constexpr (std::is_same_v<T, float>) {
            double* sums = workspace.sums(m_resultCount);
            fold<T>(sums, 0.0, add);
            std::transform(sums, sums + m_resultCount, results, [](double sum) { return static_cast<float>(sum); });
        } else {
            fold<T>(results, T{}, add);
        }
    }

    template <typename T, typename Total, typename Fold>
    void fold(Total* totals, Total identity, Fold function)
    {
        std::fill_n(totals, m_resultCount, identity);
        forEachTile(m_evaluator.count(), [&](Tile tile) {
            m_evaluator.evaluate(tile);
            const auto* values = reinterpret_cast<const T*>(m_evaluator.values(m_step));
            m_results.forEachRun(tile, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
                if (m_results.stride() == 0)
                    totals[offset] = foldRun(values + done, length, totals[offset], function);
                else
                    foldEach(totals + offset, values + done, length, function);
            });
        });
    }

    Primitive m_primitive;
    DType m_dtype;
    int m_step;
    Evaluator m_evaluator;
    Walk m_results;
    std::int64_t m_resultCount;
};

class RunningSum : public CpuKernel {
public:
    RunningSum(Context context, const ScanKernel& kernel)
        : CpuKernel(std::move(context)),
          m_dtype(kernel.input.dtype),
          m_input(m_dtype, kernel.sizes, kernel.input.strides),
          m_count(elementCount(kernel.sizes)),
          m_length(kernel.sizes[kernel.axis]),
          m_inner(elementCount(DimsRef(kernel.sizes).slice(kernel.axis + 1)))
    {
    }

private:
    void run(std::span<const Binding> bindings, Workspace& /*workspace*/) override
    {
        m_input.read(bytesOf(bindings[0], m_input), {0, m_count}, bytesOf(bindings[1], m_input));
        visitDType(m_dtype, [&]<typename T>(T) {
            for (std::int64_t start = 0; start < m_count; start += m_length * m_inner)
                accumulate(elementsOf<T>(bindings[1]) + start);
        });
    }

    /// Down the columns of one [length, inner] matrix, a cache line or two of them at a time.
    template <typename T>
    void accumulate(T* matrix) const
    {
        constexpr std::int64_t width = 16;
        for (std::int64_t column = 0; column < m_inner; column += width) {
            const std::int64_t columns = std::min(width, m_inner - column);
            std::array<SumOf<T>, width> sums{};
            for (std::int64_t row = 0; row < m_length; ++row) {
                T* values = matrix + row * m_inner + column;
                for (std::int64_t i = 0; i < columns; ++i) {
                    sums[i] = add(sums[i], static_cast<SumOf<T>>(values[i]));
                    values[i] = static_cast<T>(sums[i]);
                }
            }
        }
    }

    DType m_dtype;
    Walk m_input;
    std::int64_t m_count;
    std::int64_t m_length;
    std::int64_t m_inner;
};

} // namespace

std::unique_ptr<CompiledKernel> compileKernel(Context context, const ReduceKernel& kernel)
{
    return std::make_unique<Reduction>(std::move(context), kernel);
}

std::unique_ptr<CompiledKernel> compileKernel(Context context, const ScanKernel& kernel)
{
    return std::make_unique<RunningSum>(std::move(context), kernel);
}

} // namespace backstep::cpu
